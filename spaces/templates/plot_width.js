// Vega measures its width only when the window is resized, and finds none on a hidden tab.
let width = 0;
new ResizeObserver(() => {
  if (element.offsetWidth && element.offsetWidth !== width) {
    requestAnimationFrame(() => window.dispatchEvent(new Event("resize")));
  }
  width = element.offsetWidth;
}).observe(element);
