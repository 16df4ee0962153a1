// Fetching that outlasts a restart of the service or a gap in the network, and says so meanwhile.

export const SIGN_IN = new URL("../sign-in", import.meta.url);
const RETRY_MS = 1000;
const SLOW_MS = 10_000;
const AWAY = [502, 503, 504];
const UNREACHABLE = "The service cannot be reached. Trying again; what you typed is kept.";

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const hasFile = (body) => body instanceof FormData && [...body.values()].some((value) => value.name);

// Shows a message over the page, one for each id, and gives the function that takes it away.
export function tell(id, ...content) {
  if (!document.getElementById(id)) {
    const note = Object.assign(document.createElement("p"), { id, className: "note bad", role: "alert" });
    note.append(...content);
    document.getElementById("trouble").append(note);
  }
  return () => document.getElementById(id)?.remove();
}

// Nothing, if the service is away.
async function attempt(url, options = {}) {
  let untell;
  const warn = () => (untell = tell("slow", "The service is slow to answer. Still waiting."));
  const timer = options.body instanceof FormData ? null : setTimeout(warn, SLOW_MS);
  try {
    const response = await fetch(url, options);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const { status, redirected } = response;
    return AWAY.includes(status) ? null : { page, status, redirected, url: response.url };
  } catch {
    options.signal?.throwIfAborted();
    return null;
  } finally {
    clearTimeout(timer);
    untell?.();
  }
}

export async function reach(url, options = {}) {
  let untell;
  try {
    for (let refusals = 0; ; await pause(RETRY_MS)) {
      const reply = await attempt(url, options);
      if (reply && untell) reloadBrokenImages();
      if (reply) return reply;
      // A file that has changed on disk fails however well the service is.
      if (hasFile(options.body) && (await attempt(SIGN_IN)) && ++refusals > 1) throw new Error("The file could not be sent.");
      untell = tell("unreachable", UNREACHABLE);
    }
  } finally {
    untell?.();
  }
}

function reloadBrokenImages() {
  for (const image of document.images) if (image.complete && !image.naturalWidth) image.src += "";
}
