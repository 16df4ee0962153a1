import { byId, fetchPage, pause } from "./common.js";

const TYPING_MS = 120;
const UNREACHABLE = "The service did not answer. What you typed is kept: press Predict to try again.";

function answerAsTyped(form) {
  let latest = 0;
  async function ask(delay) {
    const turn = ++latest;
    await pause(delay);
    if (turn !== latest) return;
    const body = new URLSearchParams(new FormData(form));
    const reply = await fetchPage(form.action, { method: "POST", body }).catch(() => null);
    if (turn === latest) present(form, reply?.page);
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

// A proxy's own error page has neither an answer nor a note.
function present(form, page) {
  const answer = page?.getElementById("answer");
  const shown = [...(answer?.childNodes ?? page?.querySelectorAll(".note.bad") ?? [])];
  byId("answer").replaceChildren(...(shown.length ? shown : [unreachable()]));
  byId("predict").hidden = Boolean(answer) && "ready" in form.dataset;
  if (page?.getElementById("standing")) followThreshold(page);
}

function unreachable() {
  const note = Object.assign(document.createElement("p"), { className: "note bad", role: "alert" });
  note.append(UNREACHABLE);
  return note;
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
