// An element with an id and `data-live` keeps itself current, until the server drops the attribute.
// Each new copy sends a `refreshed` event.

import { byId, fetchPage, pause } from "./common.js";

const POLL_MS = 2000;
const FOCUSABLE = "a[href], button, input, select, textarea, summary, [tabindex]";
const liveParts = () => [...document.querySelectorAll("[id][data-live]")];
const served = new WeakMap();
let pressing = false;

// One-time tokens differ in every copy.
const markup = (part) => part.outerHTML.replaceAll(/name="once" value="\w+"/g, "");

function isInUse(part) {
  const selection = getSelection();
  const selected = !selection.isCollapsed && part.contains(selection.anchorNode);
  return pressing || selected || part.querySelector("[aria-busy=true], [data-edited], select:focus");
}

function swap(part, fresh) {
  const pairs = (selector) => {
    const news = fresh.querySelectorAll(selector);
    return [...part.querySelectorAll(selector)].map((old, place) => [old, news[place]]).filter(([, next]) => next);
  };
  // A row may have moved, and the focus must not land on another row's button.
  const identity = (control) => control.getAttribute("href") ?? `${control.form?.getAttribute("action")} ${control.name} ${control.textContent}`;
  const focused = part.contains(document.activeElement) && identity(document.activeElement);
  const scrolled = [[part, fresh], ...pairs(".scroll")].map(([old, next]) => [next, old.scrollLeft]);
  served.set(fresh, markup(fresh));
  for (const [old, next] of pairs("details")) next.open = old.open;
  part.replaceWith(fresh);
  for (const [next, left] of scrolled) next.scrollLeft = left;
  if (focused) [...fresh.querySelectorAll(FOCUSABLE)].find((each) => identity(each) === focused)?.focus({ preventScroll: true });
  fresh.dispatchEvent(new Event("refreshed", { bubbles: true }));
}

async function follow() {
  while (liveParts().length) {
    await pause(Math.min(...liveParts().map((part) => Number(part.dataset.live) || POLL_MS)));
    if (document.hidden) continue;
    const { page, status } = await fetchPage(location.href);
    if (status === 404) return document.body.dataset.method === "GET" && location.reload();
    for (const { id } of liveParts()) {
      const [part, fresh] = [byId(id), page.getElementById(id)];
      if (!part || !fresh || isInUse(part)) continue;
      if (markup(fresh) !== (served.get(part) ?? markup(part))) swap(part, fresh);
    }
  }
}

// A click is lost if its target is replaced between press and release.
for (const type of ["pointerdown", "pointerup", "pointercancel", "contextmenu"]) {
  addEventListener(type, () => (pressing = type === "pointerdown"));
}
addEventListener("input", ({ target }) => target.closest("[data-live]") && (target.dataset.edited = ""));
follow();
