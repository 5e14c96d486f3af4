// Sorts the tables in `element`. Call `refreshTables` whenever its content has changed.
const sorts = new Map(); // by a table's name: the column, and whether its best comes first
const nameOf = (table) => table.dataset.name;

function sort(table) {
  const { column, bestFirst } = sorts.get(nameOf(table)) ?? {};
  const heading = [...table.querySelectorAll("th")].find((cell) => cell.textContent === column);
  if (!heading) return;
  const ascending = bestFirst === (heading.dataset.best === "low");
  const text = (row) => row.cells[heading.cellIndex].innerText;
  const number = (row) => parseFloat(text(row).replace("<", ""));
  const order = heading.classList.contains("text")
    ? (a, b) => text(a).localeCompare(text(b)) * (ascending ? 1 : -1)
    : (a, b) => isNaN(number(a)) - isNaN(number(b)) || (number(a) - number(b)) * (ascending ? 1 : -1);
  const rows = [...table.tBodies[0].rows].sort(order);
  table.tBodies[0].replaceChildren(...rows);
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  for (const link of table.closest(".with-files")?.querySelectorAll("a[data-lines]") ?? []) {
    const places = JSON.parse(link.dataset.lines);
    const served = link.dataset.text.split("\n");
    const lines = [...served];
    rows.forEach((row, index) => (lines[places[index]] = served[places[row.dataset.row]]));
    link.href = `data:${link.type};charset=utf-8,${encodeURIComponent(lines.join("\n"))}`;
  }
}

// Many systems draw no scroll bar until one scrolls.
function sayWhatScrolls(box) {
  const table = box.querySelector("table");
  const ways = [
    box.scrollHeight > box.clientHeight + 1 && `↓ for all ${table?.tBodies[0].rows.length} rows`,
    box.scrollWidth > box.clientWidth + 1 && `→ for ${table ? "more columns" : "the rest"}`,
  ].filter(Boolean);
  if (box.previousElementSibling?.matches(".more")) {
    box.previousElementSibling.textContent = ways.length ? `Scroll ${ways.join(", and ")}` : "";
  }
}

const sizes = new ResizeObserver(() =>
  requestAnimationFrame(() => element.querySelectorAll(".scroll").forEach(sayWhatScrolls)),
);

function refreshTables() {
  element.querySelectorAll("table").forEach(sort);
  sizes.disconnect();
  element.querySelectorAll(".scroll, .scroll > *").forEach((node) => sizes.observe(node));
}

element.addEventListener("click", (event) => {
  const heading = event.target.closest("th:has(button)");
  if (!heading) return;
  const table = heading.closest("table");
  const before = sorts.get(nameOf(table));
  const bestFirst = before?.column !== heading.textContent || !before.bestFirst;
  sorts.set(nameOf(table), { column: heading.textContent, bestFirst });
  sort(table);
  table.parentElement.scrollTop = 0;
});
refreshTables();
