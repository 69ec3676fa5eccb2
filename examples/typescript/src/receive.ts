// Receives events as webhooks, and prints them.
import { createServer, type IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import type { Event } from "./gapless.js";
import { setting } from "./setting.js";

const webhook = new Webhook(setting("GAPLESS_WEBHOOK_SECRET"));

/** Throws unless gapless has signed these very bytes within the last 5 minutes. */
async function verified(request: IncomingMessage): Promise<Event> {
  const names = ["webhook-id", "webhook-timestamp", "webhook-signature"];
  const headers = Object.fromEntries(names.map((name) => [name, String(request.headers[name] ?? "")]));
  return webhook.verify(await text(request), headers) as Event;
}

// An event may arrive more than once. A real receiver stores its id in the transaction that has its effect.
function handle(event: Event): void {
  switch (event.type) {
    case "gapless.document.issued":
      console.log(`${event.data.key} is issued as ${event.data.number}`);
      break;
    case "gapless.document.held":
      console.log(`${event.data.key} needs a person: ${event.data.error?.code}`);
      break;
    case "gapless.series.halted":
      console.log(`${event.data.series} has halted: ${event.data.reason}`);
      break;
  }
}

createServer(async (request, response) => {
  const event = await verified(request).catch(() => undefined);
  if (event !== undefined) {
    handle(event);
  }
  response.writeHead(event === undefined ? 401 : 204).end();
}).listen(Number(process.env["PORT"] ?? 8080), "127.0.0.1");
