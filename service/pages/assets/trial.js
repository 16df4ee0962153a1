import { byId, fetchPage, pause } from "./common.js";

const TYPING_MS = 120;

function answerAsTyped(form) {
  let latest = 0;
  async function ask(delay) {
    const turn = ++latest;
    await pause(delay);
    if (turn !== latest) return;
    const body = new URLSearchParams(new FormData(form));
    const shown = await fetchPage(form.action, { method: "POST", body }).then(
      ({ page }) => page.getElementById("answer")?.childNodes ?? page.querySelectorAll(".bad"),
      () => ["The service did not answer."],
    );
    if (turn === latest) byId("answer").replaceChildren(...shown);
  }
  form.addEventListener("input", () => ask(TYPING_MS));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    ask(0);
  });
  form.addEventListener("click", ({ target }) => target.id === "copy" && copyCurl(target));
  if ("ready" in form.dataset) {
    byId("predict").hidden = true;
    ask(0);
  }
}

async function copyCurl(button) {
  getSelection().selectAllChildren(byId("curl"));
  // The clipboard is closed to pages on plain HTTP, localhost aside.
  await navigator.clipboard?.writeText(byId("curl").textContent);
  button.textContent = navigator.clipboard ? "Copied" : "Selected";
}

function linkThreshold(slider, box) {
  slider.addEventListener("input", () => (box.value = slider.value));
  box.addEventListener("input", () => (slider.value = box.value));
  for (const input of [slider, box]) {
    input.addEventListener("change", () => {
      const link = byId("plot-boundary")?.parentElement;
      if (!link || !(box.value.trim() && box.value >= 0 && box.value <= 1)) return;
      link.search = new URLSearchParams({ threshold: Number(box.value) });
      byId("plot-boundary").src = link.href;
    });
  }
}

if (byId("trial")) answerAsTyped(byId("trial"));
if (byId("slider")) linkThreshold(byId("slider"), byId("threshold"));
