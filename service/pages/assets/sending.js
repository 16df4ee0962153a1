// A form is sent once, shows that it is on its way, and is ready again after Back.

import { currentToken, signIn } from "./session.js";

// Without the Navigation API, no event tells that a request was stopped.
const BUSY_MS = 30_000;
const busy = new Map();
let cleared;

function showBusy(form, button) {
  const label = [...(button?.childNodes ?? [])];
  const text = button?.dataset.busy ?? form.dataset.busy;
  if (button) button.ariaBusy = button.ariaDisabled = "true";
  if (button && text) button.textContent = text;
  const release = () => {
    if (busy.get(form) !== release) return;
    busy.delete(form);
    if (!button) return;
    button.ariaBusy = button.ariaDisabled = null;
    button.replaceChildren(...label);
  };
  busy.set(form, release);
  return release;
}

function stamp(form) {
  if (form.elements.form_token) form.elements.form_token.value = currentToken();
}

// The server can hold a form's fields while someone signs in again, but not its file.
async function sendOnceSignedIn(form, button) {
  await signIn();
  stamp(form);
  cleared = form;
  form.requestSubmit(button);
  cleared = null;
}

addEventListener("submit", (event) => event.target === cleared && event.stopPropagation(), { capture: true });

addEventListener("submit", async (event) => {
  const { target: form, submitter: button } = event;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  const question = button?.dataset.confirm ?? form.dataset.confirm;
  if (busy.has(form) || (question && !confirm(question))) return event.preventDefault();
  const release = showBusy(form, button);
  stamp(form);
  if (form.enctype === "multipart/form-data") {
    event.preventDefault();
    await sendOnceSignedIn(form, button);
  }
  if (!window.navigation) setTimeout(release, BUSY_MS);
});

const releaseAll = () => busy.forEach((release) => release());
window.navigation?.addEventListener("navigateerror", releaseAll);
addEventListener("keydown", ({ key }) => key === "Escape" && !document.querySelector("dialog[open]") && releaseAll());

// Whoever comes back to a form and sends it means it.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  releaseAll();
  for (const token of document.getElementsByName("once")) token.value = crypto.getRandomValues(new Uint32Array(4)).join("");
});

if (performance.getEntriesByType("navigation")[0]?.type === "navigate") {
  document.querySelector("form[data-send]")?.requestSubmit();
}
