// Gradio runs this with `element` as the panel. A click on a heading sorts its table by that column.
element.addEventListener("click", (event) => {
  const heading = event.target.closest("th:has(button)");
  if (!heading) return;
  const table = heading.closest("table");
  const numeric = !heading.classList.contains("text");
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : numeric;
  const key = (row) => row.cells[heading.cellIndex].firstChild?.textContent ?? "";
  const number = (row) => parseFloat(key(row).replace("<", "")) || 0;
  const order = (a, b) => (numeric ? number(a) - number(b) : key(a).localeCompare(key(b)));
  const rows = [...table.tBodies[0].rows].sort((a, b) => (descending ? order(b, a) : order(a, b)));
  table.tBodies[0].replaceChildren(...rows);
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
});
