import { byId } from "./common.js";

function showOptionsThatApply(form) {
  const { target, family } = form.elements;
  function update() {
    const kinds = target.value === "none" ? ["clustering"] : ["target", family.value];
    for (const label of form.querySelectorAll("[data-for]")) {
      const applies = label.dataset.for.split(" ").some((kind) => kinds.includes(kind));
      label.hidden = label.control.disabled = !applies;
    }
  }
  for (const list of [target, family]) list.addEventListener("change", update);
  update();
}

if (byId("train")) showOptionsThatApply(byId("train"));
