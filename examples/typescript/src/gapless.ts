// A client over the types that "npm run generate" makes from the server's OpenAPI file.
import { setTimeout as sleep } from "node:timers/promises";
import createClient, { type Client } from "openapi-fetch";
import type { components, paths } from "./api.js";

export type Document = components["schemas"]["Document"];
export type Event = components["schemas"]["Event"];
export type Problem = components["schemas"]["ProblemResponse"];
export type Submission = components["schemas"]["Submission"];

const attempts = 8;
// It must be longer than the wait that the server is asked for.
const timeoutMs = 30_000;
const inProgress: readonly Document["status"][] = ["queued", "sending", "uncertain", "pending", "revoking"];

/** gapless has refused. The same request would be refused again. */
export class Refusal extends Error {
  constructor(readonly problem: Problem) {
    super(problem.detail);
  }
}

export class Gapless {
  /** Every route, typed. */
  readonly api: Client<paths>;

  constructor(baseUrl: string, token: string) {
    this.api = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${token}` } });
  }

  /** Returns the document, also if it was submitted before. */
  submit(series: string, body: Submission): Promise<Document> {
    return retried((signal) => this.api.POST("/v1/series/{series}/documents", { params: { path: { series } }, body, signal }));
  }

  /** Returns the document once it is no longer in progress, or as it is after about that many seconds. */
  async wait(series: string, key: string, seconds = 60): Promise<Document> {
    const deadline = Date.now() + seconds * 1000;
    for (;;) {
      const wait = `${Math.max(0, Math.min(20_000, Math.ceil(deadline - Date.now())))}ms`;
      const params = { path: { series, key }, query: { wait } };
      const document = await retried((signal) => this.api.GET("/v1/series/{series}/documents/{key}", { params, signal }));
      if (!inProgress.includes(document.status) || Date.now() >= deadline) {
        return document;
      }
      await sleep(500); // the server answers at once for a pending document
    }
  }
}

type Answer<T> = { data?: T; error?: Problem; response: Response };

/** Repeats a request that may succeed later. The document's key makes that safe. */
async function retried<T>(request: (signal: AbortSignal) => Promise<Answer<T>>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    let retryAfterMs = 0;
    try {
      const { data, error, response } = await request(AbortSignal.timeout(timeoutMs));
      if (data !== undefined) {
        return data;
      }
      if (error?.code !== undefined && response.status < 500 && response.status !== 408 && response.status !== 429) {
        throw new Refusal(error);
      }
      retryAfterMs = 1000 * (Number(response.headers.get("Retry-After")) || 0);
      throw new Error(`the server answered ${response.status}`);
    } catch (failure) {
      if (failure instanceof Refusal || attempt === attempts) {
        throw failure;
      }
    }
    await sleep(Math.max(retryAfterMs, 100 * 2 ** attempt * (0.5 + Math.random() / 2)));
  }
}
