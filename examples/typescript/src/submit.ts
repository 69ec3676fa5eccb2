// Asks for an order's invoice, and waits for its number.
import { Gapless, Refusal } from "./gapless.js";
import { setting } from "./setting.js";

const [order, payable] = process.argv.slice(2);
if (order === undefined || payable === undefined) {
  console.error("Usage: node dist/submit.js ORDER_ID TOTAL");
  process.exit(2);
}
const gapless = new Gapless(setting("GAPLESS_URL"), setting("GAPLESS_TOKEN"));
const series = process.env["GAPLESS_SERIES"] ?? "invoices";
// The key comes from the order, so however often this runs, there is one invoice.
const key = `shop:order-${order}`;

try {
  await gapless.submit(series, { key, payload: { payable, lines: [{ name: "Tea", quantity: 2 }] } });
  const invoice = await gapless.wait(series, key);
  if (invoice.status === "issued") {
    console.log(`${key} has the number ${invoice.number}`);
  } else {
    console.error(`${key} is ${invoice.status}: ${invoice.error?.message ?? invoice.blocked_by ?? "ask again later"}`);
    process.exitCode = 1;
  }
} catch (failure) {
  if (!(failure instanceof Refusal)) {
    throw failure;
  }
  console.error(failure.problem.code === "key_taken" ? `${key} was submitted with other content` : failure.message);
  process.exitCode = 1;
}
