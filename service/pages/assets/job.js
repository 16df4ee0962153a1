// The cost's picture follows the job's progress, which keeps itself current.

import { byId, repaint } from "./common.js";

let painting = Promise.resolve();

// One at a time, so that a slow picture never replaces a later one.
document.addEventListener("refreshed", ({ target }) => {
  if (!target.matches("#job #progress")) return;
  const paint = () => repaint(byId("cost"), byId("progress").dataset.cost);
  painting = painting.then(paint).catch(() => {}); // The old picture stays.
});
