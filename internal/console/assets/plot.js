// @ts-check
// The throughput plot. The server gives totals over all nodes, and the rates are their differences.

/** @typedef {{at: number, received: number, settled: number}} Sample */

const span = 60000;
const width = 600;
const height = 100;
const storageKey = "gapless.samples";

/**
 * Adds a sample to those of this tab, which outlive a visit to another page.
 * @param {Sample} newest
 * @returns {Sample[]}
 */
function remember(newest) {
  /** @type {Sample[]} */
  const earlier = JSON.parse(sessionStorage.getItem(storageKey) ?? "[]");
  const samples = [...earlier.filter((s) => s.at > newest.at - span * 1.1 && s.at < newest.at - 1000), newest];
  sessionStorage.setItem(storageKey, JSON.stringify(samples));
  return samples;
}

/**
 * The lowest of 1, 2, 5, 10, 20 and so on that is not below a value.
 * @param {number} value
 */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}

/**
 * @param {string} id
 * @param {number} value
 */
function show(id, value) {
  const text = value.toLocaleString(document.documentElement.lang, { maximumFractionDigits: value < 100 ? 1 : 0 });
  document.getElementById(id)?.replaceChildren(text);
}

export function plot() {
  const sample = document.getElementById("sample")?.getAttribute("value");
  if (!sample) return;
  const [now, received, settled] = sample.split(" ").map(Number);
  const samples = remember({ at: now, received, settled });
  const rates = samples.slice(1).map((to, i) => {
    const from = samples[i];
    const seconds = (to.at - from.at) / 1000;
    return {
      x: width * (1 - (now - (from.at + to.at) / 2) / span),
      received: Math.max(0, to.received - from.received) / seconds,
      settled: Math.max(0, to.settled - from.settled) / seconds,
    };
  });
  const latest = rates.at(-1);
  if (!latest) return;
  rates.push({ ...latest, x: width });
  const top = roundUp(Math.max(1, ...rates.flatMap((rate) => [rate.received, rate.settled])));
  /** @param {"received" | "settled"} name */
  const line = (name) => "M" + rates.map((rate) => `${Math.max(0, rate.x)} ${height * (1 - rate[name] / top)}`).join("L");
  document.querySelector("#plot .received")?.setAttribute("d", line("received"));
  document.querySelector("#plot .settled")?.setAttribute("d", line("settled"));
  document.querySelector("#plot .area")?.setAttribute("d", `${line("settled")}V${height}H${Math.max(0, rates[0].x)}z`);
  show("plot-top", top);
  show("rate-received", latest.received);
  show("rate-settled", latest.settled);
}
