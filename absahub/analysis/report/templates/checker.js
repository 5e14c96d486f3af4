// Steps through the reviews of labels.csv, and saves the corrected file. It follows reader.js.
const checker = document.getElementById("checker");
if (checker) {
  const { columns, lines, themes } = data.sheet;
  const [TEXT, CHECKED] = ["text", "checked"].map((name) => columns.indexOf(name));
  const [shown, progress] = ["review", "progress"].map((id) => document.getElementById(id));
  const rows = [...checker.querySelectorAll(".answer")];
  const isChecked = (line) => line[CHECKED] === "yes";
  const has = (answer, side) => answer === side || answer === "both";
  let place = Math.max(lines.findIndex((line) => !isChecked(line)), 0);
  let theme = 0;
  let isSaved = true;

  const show = () => {
    const line = lines[place];
    shown.textContent = line[TEXT];
    progress.textContent = `Review ${place + 1} of ${lines.length}${isChecked(line) ? ", checked" : ""}. ` +
      `${lines.filter(isChecked).length} checked in all.`;
    rows.forEach((row, n) => {
      row.classList.toggle("current", n === theme);
      row.classList.toggle("unanswered", line[themes[n]] === "?");
      row.querySelectorAll("button").forEach((button) => {
        button.ariaPressed = has(line[themes[n]], button.value);
      });
    });
    rows[theme]?.scrollIntoView({ block: "nearest" });
  };

  const sheet = () => {
    const formula = /^(?:[\t\r]|\s*[=+\-@＝＋－＠])/;
    const cell = (text) => `"${formula.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
    return [columns, ...lines].map((line) => `${line.map(cell).join(",")}\r\n`).join("");
  };

  const change = (column, value) => {
    lines[place][column] = value;
    isSaved = parent !== window; // the Space keeps the answers for its next run
    if (isSaved) parent.postMessage({ labels: sheet() }, "*");
  };

  const toggle = (side) => {
    const answer = lines[place][themes[theme]];
    const sides = ["complaint", "praise"].filter((own) => has(answer, own) !== (own === side));
    change(themes[theme], sides.length === 2 ? "both" : sides[0] ?? "");
    change(CHECKED, "yes");
  };

  const step = (by) => {
    place = Math.min(Math.max(place + by, 0), lines.length - 1);
    theme = 0;
  };

  const KEYS = {
    arrowdown: () => (theme = (theme + 1) % rows.length),
    arrowup: () => (theme = (theme + rows.length - 1) % rows.length),
    arrowleft: () => step(-1),
    arrowright: () => step(1),
    c: () => toggle("complaint"),
    p: () => toggle("praise"),
    enter: () => {
      themes.forEach((column) => lines[place][column] === "?" && change(column, ""));
      change(CHECKED, "yes");
      step(1);
    },
    s: () => {
      const file = new Blob(["\ufeff", sheet()], { type: "text/csv" });
      Object.assign(element("a", ""), { href: URL.createObjectURL(file), download: "labels.csv" }).click();
      isSaved = true;
    },
  };

  checker.addEventListener("keydown", (event) => {
    const action = KEYS[event.key.toLowerCase()];
    const isButtons = event.key === "Enter" && event.target.matches("button");
    if (!action || isButtons || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
    show();
  });
  checker.addEventListener("click", ({ target, detail }) => {
    if (!target.matches("button[data-key]")) return;
    if (target.matches(".answer *")) theme = rows.indexOf(target.parentElement);
    KEYS[target.dataset.key]();
    show();
    if (detail) shown.focus(); // after a click, Enter goes on rather than clicks again
  });

  const open = () => {
    checker.showModal();
    show();
  };
  document.querySelectorAll(".check").forEach((button) => button.addEventListener("click", open));
  addEventListener("message", (event) => event.source === parent && event.data === "check" && open());
  addEventListener("beforeunload", (event) => isSaved || event.preventDefault());
}
