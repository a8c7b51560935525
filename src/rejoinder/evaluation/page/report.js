// Moves the marker and the sentence with the slider. It listens on the document, since the
// console puts the report in later.
document.addEventListener("input", ({ target: slider }) => {
  if (!slider.matches(".report #threshold")) return;
  const stop = JSON.parse(slider.dataset.stops)[Math.round(slider.value / slider.step)];
  const section = slider.closest("section");
  section.querySelector("output").textContent = stop.sentence;
  const marker = section.querySelector("circle.marker");
  marker?.setAttribute("cx", stop.cx);
  marker?.setAttribute("cy", stop.cy);
});
