// Whatever has data-read opens the reviews behind its figure. Text is only ever set as text.
const data = JSON.parse(document.getElementById("data").textContent);
const reader = document.getElementById("reader");
const controls = [...reader.querySelectorAll("[name]")];
const [count, list, more] = ["count", "list", "more"].map((id) => document.getElementById(id));
const PAGE = 30;
const TONES = { complaint: "bad", praise: "good", request: "other" };
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const reviews = data.reviews.map(([row, groups, date, rating, status, text, clauses]) => ({
  row, groups, date, rating, status, text,
  clauses: clauses.map(([theme, side, cause, place, first, last]) => (
    { theme: data.themes[theme], side: data.sides[side], cause, place, first, last }
  )),
}));
let chosen = {};
let waiting = [];

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// A cause's clauses count only where that cause is chosen.
function soughtClauses(review) {
  const { theme, side, cause } = chosen;
  const fits = (clause) => (!theme || clause.theme === theme) && (!side || clause.side === side);
  const own = review.clauses.filter((clause) => clause.cause === null && fits(clause));
  if (!cause) return own;
  return own.length || !(theme || side) ? review.clauses.filter((c) => `${c.cause}` === cause) : [];
}

function isChosen(review) {
  const { since, until, rating, outside, status, rows, search } = chosen;
  const inGroups = review.groups.every((name, n) => [name, ""].includes(chosen[`group${n}`]));
  const inDates = (!since || review.date >= since) && (!until || review.date <= until);
  const words = folded(search).split(/\s+/).filter(Boolean);
  return (
    inGroups !== (outside === "group") &&
    (!(since || until) || (review.date !== null && inDates !== (outside === "dates"))) &&
    (!rating || (review.rating !== null && (rating === "rated" || review.rating === +rating))) &&
    (!status || (status === "earlier" ? review.status !== "added" : review.status === status)) &&
    (!rows || ` ${rows} `.includes(` ${review.row} `)) &&
    words.every((word) => (review.folded ??= folded(review.text)).includes(word))
  );
}

function card({ review, sought }) {
  const letters = [...review.text]; // offsets count code points
  const cuts = [...new Set([0, letters.length, ...review.clauses.flatMap((c) => [c.first, c.last])])];
  const words = cuts.sort((a, b) => a - b).slice(1).map((end, n) => {
    const text = letters.slice(cuts[n], end).join("");
    const covers = (clause) => clause.first < end && end <= clause.last;
    const shown = sought.find(covers) ?? review.clauses.find(covers);
    if (!shown) return text;
    const made = element(sought.includes(shown) ? "mark" : "u", TONES[shown.side], text);
    return Object.assign(made, { title: `${shown.theme}: ${shown.side}` });
  });
  const rated = review.rating === null ? null : `rated ${review.rating}`;
  const about = [...review.groups, review.date, rated, `row ${review.row}`].filter(Boolean);
  const text = Object.assign(element("p", "", ...words), { dir: "auto" });
  return element("article", "", element("small", "", about.join(" · ")), text);
}

function showMore() {
  list.append(...waiting.splice(0, PAGE).map(card));
  more.hidden = !waiting.length;
}

function filter() {
  chosen = Object.fromEntries(controls.map(({ name, value }) => [name, value]));
  const byClause = chosen.theme || chosen.side || chosen.cause;
  waiting = reviews.filter(isChosen).map((review) => (
    { review, sought: byClause ? soughtClauses(review) : [] }
  ));
  if (byClause) {
    waiting = waiting.filter(({ sought }) => sought.length);
    waiting.sort((a, b) => a.sought[0].place - b.sought[0].place);
  }
  count.textContent = `${waiting.length.toLocaleString("en")} review${waiting.length === 1 ? "" : "s"}` +
    (data.whole ? "" : " of those that this page holds; review-themes.csv and causes.csv list them all");
  list.replaceChildren();
  showMore();
  reader.scrollTop = 0;
}

document.addEventListener("click", (event) => {
  const { target } = event;
  if (target.matches("a[href^='#']")) {
    event.preventDefault(); // in a frame, as on the Space, the link would load the outer page
    document.querySelector(target.getAttribute("href")).scrollIntoView();
  }
  if (target === reader || target.matches(".close")) target.closest("dialog").close();
  const figure = target.closest("[data-read]");
  if (!figure) return;
  const filters = JSON.parse(figure.dataset.read);
  for (const control of controls) {
    control.value = filters[control.name] ?? "";
    if (control.matches(".rare")) control.parentElement.hidden = !control.value;
  }
  reader.showModal();
  filter();
  if ("search" in filters) reader.querySelector("[name=search]").focus();
});
reader.addEventListener("input", filter);
more.addEventListener("click", showMore);
