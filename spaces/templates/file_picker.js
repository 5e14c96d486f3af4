// The file stays in the browser, as this component's value, and goes with each request for it.
element.addEventListener("change", async ({ target }) => {
  const [file] = target.files;
  const { limit, advice } = target.dataset;
  const refusal = element.querySelector("[role=alert]");
  refusal.hidden = !(file?.size > Number(limit));
  if (!refusal.hidden) {
    const [size, most] = [file.size, Number(limit)].map((bytes) => bytes.toLocaleString("en"));
    refusal.textContent = `${file.name} has ${size} bytes, but this page takes ${most} at most. ${advice}`;
    return;
  }
  const bytes = file && new Uint8Array(await file.arrayBuffer());
  const content = file && btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  props.value = file ? `${content}:${file.name}` : "";
  trigger("upload");
});
