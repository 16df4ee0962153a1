// Every page works without this script. It fetches what the server would have shown, and swaps
// parts of it in, so nothing here builds markup from users' text.

export const byId = (id) => document.getElementById(id);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function fetchPage(url, options) {
  const response = await fetch(url, options);
  if (response.redirected) location.reload(); // The sign-in has ended.
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { page, status: response.status };
}

// The old picture stays until the new one has arrived.
export async function repaint(image, source) {
  if (image.getAttribute("src") === source) return;
  const next = image.cloneNode();
  next.loading = "eager";
  next.src = source;
  await next.decode();
  byId(image.id).replaceWith(next);
}
