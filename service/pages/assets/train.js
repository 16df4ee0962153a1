// Shows only the fields that apply, and which columns have another role than being learned from.

const form = document.getElementById("train");
const CONTROLS = "input, select";

// A condition is such as "family=poisson,gamma" or "validation!=none".
function holds(condition) {
  const [, name, not, values] = condition.match(/^([^!=]+)(!?)=(.*)$/);
  return values.split(",").includes(form.elements[name].value) !== Boolean(not);
}

function showFieldsThatApply() {
  for (const part of form.querySelectorAll("[data-when]")) {
    part.hidden = !part.dataset.when.split(" ").filter(Boolean).every(holds);
    for (const control of part.querySelectorAll(CONTROLS)) control.disabled = part.hidden;
  }
  for (const group of form.querySelectorAll("fieldset:has(.field)")) {
    group.hidden = !group.querySelector(".field:not([hidden])");
  }
}

function showRoles() {
  const lists = [...form.querySelectorAll("[data-role]:enabled")];
  const target = form.elements.target.value;
  for (const row of form.querySelectorAll(".column")) {
    const role = lists.find((list) => list.value === row.dataset.key)?.dataset.role ?? "";
    const also = row.querySelector(".also");
    row.querySelector(".role").textContent = role;
    row.querySelector(".use").hidden = Boolean(role);
    also.hidden = !role;
    also.control.disabled = row.dataset.key === target;
  }
}

function update() {
  showFieldsThatApply();
  showRoles();
}

// After Back, no answer that the browser put back may stay folded away.
function unfoldAnswers() {
  for (const fold of form.querySelectorAll("details")) {
    const isSet = (control) => (control.type === "checkbox" ? control.checked : control.value);
    const controls = fold.querySelectorAll(":is(input, select):enabled:not([type=hidden])");
    fold.open ||= [...controls].some(isSet);
  }
}

if (form) {
  form.addEventListener("change", update);
  update();
  // A browser puts answers back without a change event, as late as just after this one.
  addEventListener("pageshow", () => setTimeout(() => [update(), unfoldAnswers()]));
}
