// Compiled beside the TypeScript example. Each expected error shows that the generated types are narrow.
import type { components, paths, webhooks } from "./api.js";
import type { Document, Event, Problem, Submission } from "./gapless.js";

type Payload = paths["/v1/series/{series}/documents/{key}/payload"]["get"]["responses"][200]["content"]["application/json"];
type Issued = webhooks["gapless.document.issued"]["post"]["requestBody"]["content"]["application/cloudevents+json"];

export const payload: Payload = { any: [1] };
export const amendment: components["schemas"]["Amendment"] = { payload };
export const settings: components["schemas"]["Settings"] = { format: "{n}", schema: { type: "object" } };
export const unblocked: Document["blocked_code"] = null;
export const warnings = (series: components["schemas"]["Series"]): string[] => series.warnings;
export const number = (event: Issued): string | null => event.data.number;

// @ts-expect-error a payload is an object
export const text: Submission = { key: "a", payload: "text" };
// @ts-expect-error there is no such status
export const status: Document["status"] = "done";
// @ts-expect-error there is no such code
export const warning: components["schemas"]["Series"]["warning_codes"] = ["oops"];
// @ts-expect-error there is no such code
export const code: Problem["code"] = "oops";
// @ts-expect-error only a document's event has a number
export const anyNumber = (event: Event): unknown => event.data.number;
