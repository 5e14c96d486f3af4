// Every button with data-read opens the reviews behind its figure. Text is only ever set as text.
const data = JSON.parse(document.getElementById("data").textContent);
const reader = document.getElementById("reader");
const [theme, side, ...groups] = reader.querySelectorAll("select");
const [count, list, more] = ["count", "list", "more"].map((id) => document.getElementById(id));
const PAGE = 30;
const TONES = { "-1": "bad", 0: "other", 1: "good" };
const reviews = data.reviews.map(([row, groups, date, rating, opinions, runs]) => ({
  row, groups, date, rating, runs,
  opinions: opinions.map(([theme, sign, place]) => ({ theme: data.themes[theme], sign, place })),
}));
let waiting = [];

data.themes.forEach((name) => theme.add(new Option(name, name)));
groups.forEach((select, column) => {
  const names = [...new Set(reviews.map((review) => review.groups[column]))];
  names.sort((a, b) => a.localeCompare(b)).forEach((name) => select.add(new Option(name, name)));
});

const fits = (opinion) =>
  (!theme.value || opinion.theme === theme.value) && (!side.value || opinion.sign === +side.value);

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function card(review) {
  const words = review.runs.map(([text, ...numbers]) => {
    const opinions = numbers.map((number) => review.opinions[number]);
    const sought = opinions.find(fits);
    const shown = sought ?? opinions[0];
    if (!shown) return text;
    return Object.assign(element(sought ? "mark" : "u", TONES[shown.sign], text), { title: shown.theme });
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
  const inGroups = (review) => groups.every((s, i) => !s.value || review.groups[i] === s.value);
  const place = (review) => review.opinions.find(fits)?.place;
  waiting = reviews.filter((review) => inGroups(review) && place(review) !== undefined);
  waiting.sort((a, b) => place(a) - place(b));
  count.textContent = `${waiting.length.toLocaleString("en")} review${waiting.length === 1 ? "" : "s"}` +
    (data.whole ? "" : " of those that this page holds; mentions.csv has them all");
  list.replaceChildren();
  showMore();
  reader.scrollTop = 0;
}

document.addEventListener("click", (event) => {
  const { target } = event;
  if (target.matches("nav a")) {
    event.preventDefault(); // in a frame, as on the Space, the link would load the outer page
    document.querySelector(target.getAttribute("href")).scrollIntoView();
  }
  if (target === reader || target.id === "close") reader.close();
  const button = target.closest("[data-read]");
  if (!button) return;
  const [within, column] = [button.closest("[data-group]"), button.closest("[data-column]")];
  theme.value = button.dataset.read;
  side.value = button.dataset.side ?? "-1";
  groups.forEach((select, i) => (select.value = within && +column.dataset.column === i ? within.dataset.group : ""));
  reader.showModal();
  filter();
});
reader.addEventListener("change", filter);
more.addEventListener("click", showMore);
