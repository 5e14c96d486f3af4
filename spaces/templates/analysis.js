// The report runs in a frame of its own. Its checked reviews wait on that frame for the next run.
const frame = () => element.querySelector("iframe");
addEventListener("message", ({ source, data }) => {
  if (source === frame()?.contentWindow && typeof data.labels === "string") frame().labels = data.labels;
});
element.addEventListener("click", ({ target }) => {
  if (!target.matches(".check")) return;
  frame().scrollIntoView({ block: "nearest" });
  frame().focus();
  frame().contentWindow.postMessage("check", "*");
});
