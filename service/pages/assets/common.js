// Every page works without script. Scripts fetch what the server would have shown, and swap
// parts of it in, so nothing here builds markup from users' text.

import { hasFile, reach } from "./connection.js";
import { currentToken, keepToken, signIn } from "./session.js";

export { pause } from "./connection.js";
export const byId = (id) => document.getElementById(id);

// The one way to fetch. While the service is away or the sign-in has ended, it tells the person,
// waits, and asks again, so a caller only sees the answer. `options.signal` calls it off.
export async function fetchPage(url, options = {}) {
  if (hasFile(options.body)) await signIn();
  for (let renewed = false; ; renewed = true) {
    if (options.body?.has?.("form_token")) options.body.set("form_token", currentToken());
    const reply = await reach(url, options);
    if (reply.page.getElementById("sign-in")) await signIn();
    else if (reply.page.getElementById("stale") && !renewed) keepToken(reply.page);
    else return reply;
  }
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
