// Every page works without this script. It fetches what the server would have shown, and swaps
// parts of it in, so nothing here builds markup from users' text.

const POLL_MS = 400;
const TYPING_MS = 120;

const byId = (id) => document.getElementById(id);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function fetchPage(url, options) {
  const response = await fetch(url, options);
  if (response.redirected) location.reload(); // The sign-in has ended.
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { page, status: response.status };
}

// The old picture stays until the new one has arrived.
async function repaint(image, source) {
  if (image.getAttribute("src") === source) return;
  const next = image.cloneNode();
  next.loading = "eager";
  next.src = source;
  await next.decode();
  byId(image.id).replaceWith(next);
}

async function followJob() {
  for (let live = true; live; ) {
    await pause(POLL_MS);
    if (document.hidden) continue;
    try {
      const { page, status } = await fetchPage(location.href);
      if (status === 404) return location.reload();
      const [state, progress] = ["status", "progress"].map((id) => page.getElementById(id));
      await repaint(byId("cost"), page.getElementById("cost").getAttribute("src"));
      // Replaced only when it changes, or a click on its button could be lost.
      if (state.dataset.state !== byId("status").dataset.state) byId("status").replaceWith(state);
      byId("progress").replaceWith(progress);
      live = "live" in page.getElementById("job").dataset;
    } catch {
      await pause(5 * POLL_MS); // The service may be restarting.
    }
  }
}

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

function acceptDrops(zone) {
  for (const type of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type === "drop") zone.control.files = event.dataTransfer.files;
    });
  }
}

document.addEventListener("submit", (event) => {
  const { confirm: question, busy } = event.target.dataset;
  if (question && !confirm(question)) event.preventDefault();
  if (busy) event.target.querySelector("button").textContent = busy;
});

if (document.querySelector("#job[data-live]")) followJob();
if (byId("trial")) answerAsTyped(byId("trial"));
if (byId("slider")) linkThreshold(byId("slider"), byId("threshold"));
if (byId("train")) showOptionsThatApply(byId("train"));
document.querySelectorAll(".drop").forEach(acceptDrops);
