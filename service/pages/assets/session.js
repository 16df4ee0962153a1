// Signing in again without leaving the page, and keeping every tab's forms good for the sign-in.

import { SIGN_IN, reach, tell } from "./connection.js";

// Several services may share an origin, each under its own prefix.
const STORED = `form token ${SIGN_IN.pathname}`;
const ENDED = "Your sign-in has ended. Nothing on this page is lost. ";
let signingIn;

export const currentToken = () => localStorage.getItem(STORED) ?? document.body.dataset.formToken;
export const keepToken = (page) => localStorage.setItem(STORED, page.body.dataset.formToken);

// The form to sign in with, or nothing if there is no need.
async function signInForm() {
  const { page } = await reach(SIGN_IN);
  keepToken(page);
  return "signedIn" in page.getElementById("sign-in").dataset ? null : page.getElementById("sign-in");
}

// Resolves once the person is signed in, here or in another tab.
export function signIn() {
  signingIn ??= signInForm()
    .then((form) => form && ask(form))
    .finally(() => (signingIn = null));
  return signingIn;
}

async function ask(form) {
  const dialog = Object.assign(document.createElement("dialog"), { ariaLabel: "Sign in" });
  const reopen = Object.assign(document.createElement("button"), { className: "link", textContent: "Sign in again" });
  const say = (text, kind) => {
    form.querySelector(".note")?.remove();
    const note = Object.assign(document.createElement("p"), { className: `note ${kind}`, role: "alert", textContent: text });
    form.querySelector("h1").after(note);
  };
  const over = new AbortController();
  let untell;
  say(ENDED, "warn");
  dialog.append(form);
  document.body.append(dialog);
  dialog.showModal();
  dialog.addEventListener("close", () => (untell = tell("ended", ENDED, reopen)), { signal: over.signal });
  reopen.addEventListener("click", () => dialog.showModal());
  await new Promise((resolve) => {
    const check = async () => (await signInForm()) ?? resolve();
    addEventListener("storage", ({ key }) => key === STORED && check(), { signal: over.signal });
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      if (form.ariaBusy) return;
      form.ariaBusy = "true";
      if (!(await check())) return;
      const body = new URLSearchParams({ key: form.elements.key.value, form_token: currentToken() });
      const { page, redirected } = await reach(`${SIGN_IN}?next=/ui/sign-in`, { method: "POST", body });
      form.ariaBusy = null;
      if (!redirected) return say(page.querySelector(".note.bad")?.textContent ?? "That did not work. Try again.", "bad");
      keepToken(page);
      resolve();
    });
  });
  over.abort();
  untell?.();
  dialog.close();
  dialog.remove();
}

keepToken(document);
