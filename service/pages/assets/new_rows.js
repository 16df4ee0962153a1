// A form of new rows is sent in place, so that a refusal does not cost the chosen file.

import { byId, fetchPage } from "./common.js";

// Of a file and a stored dataset, the one that was chosen last counts.
function keepOneChoice(form) {
  const { file, dataset } = form.elements;
  if (!dataset) return;
  for (const type of ["change", "drop"]) file.closest("label").addEventListener(type, () => (dataset.value = ""));
  dataset.addEventListener("change", () => dataset.value && (file.value = ""));
}

function problem(text) {
  return Object.assign(document.createElement("p"), { className: "note bad", role: "alert", textContent: text });
}

async function send(form) {
  const outcome = byId("outcome");
  const { page, redirected, url } = await fetchPage(form.action, { method: "POST", body: new FormData(form) });
  if (redirected) return location.assign(url);
  const fresh = page.getElementById("outcome")?.children ?? page.querySelectorAll("main [role=alert]");
  outcome.replaceChildren(...(fresh.length ? fresh : [problem("The file was not accepted. It may be too large.")]));
  // A refusal may name one of these fields.
  if (outcome.querySelector("[role=alert]")) byId("reading").open = true;
  outcome.focus();
}

for (const form of document.querySelectorAll("form[data-rows]")) {
  const button = form.querySelector("button");
  const label = button.textContent;
  keepOneChoice(form);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (button.ariaBusy) return;
    button.ariaBusy = button.ariaDisabled = "true";
    button.textContent = "Working…";
    byId("outcome").replaceChildren();
    try {
      await send(form);
    } catch {
      byId("outcome").replaceChildren(problem("The file could not be sent. If it was saved again meanwhile, choose it again."));
      byId("outcome").focus();
    } finally {
      button.ariaBusy = button.ariaDisabled = null;
      button.textContent = label;
    }
  });
}
