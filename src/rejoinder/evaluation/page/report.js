// Moves the markers and the sentence with the slider. It listens on the document, since the
// console puts the report in later.
document.addEventListener("input", ({ target: slider }) => {
  if (!slider.matches(".report #threshold")) return;
  const stop = JSON.parse(slider.dataset.stops)[Math.round(slider.value / slider.step)];
  const section = slider.closest("section");
  section.querySelector("output").textContent = stop.sentence;
  section.querySelectorAll("circle.marker").forEach((marker, at) => {
    marker.setAttribute("cx", stop.markers[at].cx);
    marker.setAttribute("cy", stop.markers[at].cy);
  });
});
