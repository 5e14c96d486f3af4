// A file over the server's limit never reaches the app, and Gradio would say only "HTTP 413".
const message = element.querySelector("[role=alert]");
const { limit, advice } = message.dataset;

function check(event) {
  const file = (event.dataTransfer ?? event.target).files?.[0];
  if (!file) return;
  message.hidden = file.size <= Number(limit);
  if (message.hidden) return;
  const [size, most] = [file.size, Number(limit)].map((bytes) => bytes.toLocaleString("en"));
  message.textContent = `${file.name} has ${size} bytes, but this page takes ${most} at most. ${advice}`;
  event.preventDefault();
  event.stopPropagation();
  if (event.type === "change") event.target.value = "";
}

for (const type of ["change", "drop"]) {
  element.closest(".size-guarded").addEventListener(type, check, true);
}
