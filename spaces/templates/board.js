element.addEventListener("click", async ({ target }) => {
  if (!target.matches(".copy")) return;
  const code = target.closest("article").querySelector("pre");
  getSelection().selectAllChildren(code); // for a page that may not write to the clipboard
  await navigator.clipboard?.writeText(code.textContent);
});

// The address follows the view. On Hugging Face, that of the page round this one does too.
watch("value", () => {
  const link = element.querySelector("[rel=bookmark]");
  if (!link) return;
  history.replaceState(null, "", link.search);
  if (parent !== window) parent.postMessage({ queryString: link.search }, "https://huggingface.co");
});

// Vega measures its width only when the window is resized, and finds none on a hidden tab.
let width = 0;
new ResizeObserver(() => {
  if (element.offsetWidth && element.offsetWidth !== width) {
    requestAnimationFrame(() => window.dispatchEvent(new Event("resize")));
  }
  width = element.offsetWidth;
}).observe(element);
