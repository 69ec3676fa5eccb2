// @ts-check
// One checkbox ticks every document of its form.

for (const all of /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("[data-all]"))) {
  all.closest("label")?.removeAttribute("hidden");
  all.addEventListener("change", () => {
    for (const box of /** @type {NodeListOf<HTMLInputElement>} */ (all.form?.querySelectorAll("[name=document]") ?? [])) box.checked = all.checked;
  });
}
