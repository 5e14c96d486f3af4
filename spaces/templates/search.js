// Show the methods whose cards hold every word that is typed.
element.addEventListener("input", (event) => {
  const words = event.target.value.toLowerCase().split(/\s+/);
  for (const card of element.querySelectorAll(".card")) {
    card.hidden = !words.every((word) => card.textContent.toLowerCase().includes(word));
  }
  for (const section of element.querySelectorAll("section")) {
    section.hidden = !section.querySelector(".card:not([hidden])");
  }
  const count = element.querySelectorAll(".card:not([hidden])").length;
  element.querySelector("[role=status]").textContent = event.target.value.trim()
    ? `${count || "No"} method${count === 1 ? " matches" : "s match"}.`
    : "";
});
