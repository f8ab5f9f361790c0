const PNG_SCALE = 300 / 96; // print resolution, from CSS pixels

function asPng(image) {
  const canvas = document.createElement("canvas");
  canvas.width = image.naturalWidth * PNG_SCALE;
  canvas.height = image.naturalHeight * PNG_SCALE;
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL("image/png");
}

for (const button of document.querySelectorAll("figure button")) {
  button.addEventListener("click", () => {
    const figure = button.closest("figure");
    const image = figure.querySelector("img");
    const link = document.createElement("a");
    link.download = `${figure.dataset.name}.${button.dataset.format}`;
    link.href = button.dataset.format === "svg" ? image.src : asPng(image);
    link.click();
  });
}
