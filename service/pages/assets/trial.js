import { byId, fetchPage, pause } from "./common.js";

const TYPING_MS = 120;

function answerAsTyped(form) {
  let asking;
  async function ask(delay) {
    asking?.abort();
    const { signal } = (asking = new AbortController());
    // Until the next answer comes, the last one is of other values.
    byId("answer").ariaBusy = "true";
    await pause(delay);
    const body = new URLSearchParams(new FormData(form));
    try {
      const { page } = await fetchPage(form.action, { method: "POST", body, signal });
      if (!signal.aborted) present(page);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }
  form.addEventListener("input", () => {
    remember(form);
    ask(TYPING_MS);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    ask(0);
  });
  form.addEventListener("click", ({ target }) => target.id === "copy" && copyCurl(target));
  byId("predict").hidden = "ready" in form.dataset;
  if (recall(form) || "ready" in form.dataset) ask(0);
}

function present(page) {
  const shown = page.getElementById("answer")?.childNodes ?? page.querySelectorAll(".note.bad");
  byId("answer").replaceChildren(...(shown.length ? shown : [noAnswer()]));
  byId("answer").ariaBusy = null;
  if (page.getElementById("standing")) followThreshold(page);
}

function noAnswer() {
  const textContent = "The service gave no answer. Change a value to try again.";
  return Object.assign(document.createElement("p"), { className: "note bad", role: "alert", textContent });
}

function followThreshold(page) {
  const { threshold } = page.getElementById("standing").dataset;
  if (threshold === byId("standing")?.dataset.threshold) return;
  for (const id of ["standing", "confusion"]) byId(id)?.replaceWith(page.getElementById(id));
  for (const image of document.querySelectorAll("img[data-follows]")) {
    image.parentElement.search = new URLSearchParams({ threshold });
    image.src = image.parentElement.href;
  }
}

// What was typed is kept with this entry of the history, so Back and Reload find it again.
const typedIn = (form) => [...form.querySelectorAll("[name]:not([type=hidden])")];

function remember(form) {
  const values = Object.fromEntries(typedIn(form).map(({ name, value }) => [name, value]));
  history.replaceState({ model: form.elements.model.value, values }, "");
}

function recall(form) {
  if (history.state?.model !== form.elements.model.value) return false;
  for (const input of typedIn(form)) input.value = history.state.values[input.name];
  return true;
}

async function copyCurl(button) {
  getSelection().selectAllChildren(byId("curl"));
  // The clipboard is closed to pages on plain HTTP, localhost aside.
  await navigator.clipboard?.writeText(byId("curl").textContent);
  button.textContent = navigator.clipboard ? "Copied" : "Selected";
}

function linkThreshold(slider, box) {
  const follow = () => {
    if (box.value.trim()) slider.value = box.value.trim().replace(",", ".");
  };
  slider.addEventListener("input", () => (box.value = slider.value));
  box.addEventListener("input", follow);
  follow();
}

if (byId("trial")) answerAsTyped(byId("trial"));
if (byId("slider")) linkThreshold(byId("slider"), byId("threshold"));
