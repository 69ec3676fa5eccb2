// @ts-check
// The number map is one stop for the Tab key. Arrow keys move within it, and a line below names the cell.

const cellLinks = "#grid a";

/** @param {EventTarget | null} target */
function asCell(target) {
  return target instanceof HTMLElement && target.matches(cellLinks) ? target : null;
}

export function prepareGrid() {
  const cells = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(cellLinks))];
  const entry = asCell(document.activeElement) ?? cells[0];
  for (const cell of cells) cell.tabIndex = cell === entry ? 0 : -1;
}

/** @param {Event} event */
function describe(event) {
  const cell = asCell(event.target);
  if (cell) document.getElementById("readout")?.replaceChildren(cell.title);
}

/** @param {KeyboardEvent} event */
function walk(event) {
  const cell = asCell(event.target);
  if (!cell?.parentElement || event.altKey || event.ctrlKey || event.metaKey) return;
  const cells = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(cellLinks))];
  const here = cells.indexOf(cell);
  // A narrow screen folds each row.
  const line = getComputedStyle(cell.parentElement).display === "grid" ? cell.parentElement : cell.closest(".cells");
  const columns = getComputedStyle(line ?? cell).gridTemplateColumns.split(" ").length;
  const next = { ArrowLeft: here - 1, ArrowRight: here + 1, ArrowUp: here - columns, ArrowDown: here + columns, Home: 0, End: cells.length - 1 }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  cells[next]?.focus();
  prepareGrid();
}

document.addEventListener("pointerover", describe);
document.addEventListener("focusin", describe);
document.addEventListener("keydown", walk);
