// Back and Forward bring a form back as it was left. Browsers do so only in part for a page that
// may not be stored, and seldom tell the page's scripts.

const PREFIX = "form values ";
const UNKEPT = ["hidden", "password", "file", "submit", "button"];
const entry = PREFIX + (window.navigation?.currentEntry?.key ?? location.href);
const isBox = (control) => ["checkbox", "radio"].includes(control.type);

// Each control under a key that holds when the page has gained or lost others.
function controls() {
  const found = new Map();
  for (const control of document.querySelectorAll("input, select, textarea")) {
    if (UNKEPT.includes(control.type)) continue;
    let key = JSON.stringify([control.form?.getAttribute("action"), control.name || control.id, isBox(control) && control.value]);
    while (found.has(key)) key += "+";
    found.set(key, control);
  }
  return found;
}

function read(control) {
  if (control.options) return [...control.selectedOptions].map((option) => option.value);
  return isBox(control) ? control.checked : control.value;
}

function write(control, value) {
  if (control.options) for (const option of control.options) option.selected = value.includes(option.value);
  else control[isBox(control) ? "checked" : "value"] = value;
}

function save() {
  const values = [...controls()].map(([key, control]) => [key, read(control)]);
  const open = [...document.querySelectorAll("details")].map((details) => details.open);
  sessionStorage.setItem(entry, JSON.stringify({ values, open }));
}

function restore() {
  const { values = [], open = [] } = JSON.parse(sessionStorage.getItem(entry)) ?? {};
  const present = controls();
  for (const [key, value] of values) {
    const control = present.get(key);
    if (!control || String(read(control)) === String(value)) continue;
    write(control, value);
    for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, { bubbles: true }));
  }
  document.querySelectorAll("details").forEach((details, place) => (details.open ||= open[place]));
}

function forget() {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(PREFIX)) sessionStorage.removeItem(key);
}

let signsOut = false;
addEventListener("submit", ({ target }) => (signsOut = target.id === "sign-out"));
addEventListener("pagehide", () => {
  if (signsOut) return forget();
  try {
    save();
  } catch {
    forget(); // The storage is full.
  }
});
if (performance.getEntriesByType("navigation")[0]?.type === "back_forward") addEventListener("DOMContentLoaded", restore);
