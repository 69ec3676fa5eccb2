// @ts-check
// Every page works without this file. It keeps a page fresh, draws the plot, lets arrow keys walk the map, and ticks all of a list.
import { plot } from "./plot.js";
import { prepareGrid } from "./grid.js";
import "./choose.js";

const refreshEvery = 2000;
const patience = 10000;
const stops = "a, button";

/**
 * A region is left alone while a person is selecting text in it.
 * @param {Element} region
 */
function inUse(region) {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && selection.containsNode(region, true);
}

/**
 * Replaces a region, and keeps the keyboard's place in it.
 * @param {Element} region
 * @param {Element} fresh
 */
function replace(region, fresh) {
  const place = [...region.querySelectorAll(stops)].findIndex((link) => link === document.activeElement);
  region.replaceWith(fresh);
  /** @type {HTMLElement | undefined} */ (fresh.querySelectorAll(stops)[place])?.focus({ preventScroll: true });
}

/** The HTML that the server last sent for each region, which the scripts may have changed since. */
const served = new Map([...document.querySelectorAll("[data-live]")].map((region) => [region.id, region.outerHTML]));

/** Fetches the page again, and swaps in the regions marked data-live that have changed. */
async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(patience) });
  if (response.redirected) return location.reload(); // the session has ended
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  document.title = page.title;
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (fresh && fresh.outerHTML !== served.get(region.id) && !inUse(region)) {
      served.set(region.id, fresh.outerHTML);
      replace(region, fresh);
    }
  }
}

async function keepFresh() {
  const stale = /** @type {HTMLElement} */ (document.getElementById("stale"));
  for (;;) {
    plot();
    prepareGrid();
    if (!document.querySelector("[data-refresh]")) return;
    await new Promise((resolve) => setTimeout(resolve, refreshEvery));
    if (!document.hidden) stale.hidden = await refresh().then(() => true, () => false);
  }
}

keepFresh();
