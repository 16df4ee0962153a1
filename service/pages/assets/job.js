import { byId, fetchPage, pause, repaint } from "./common.js";

const POLL_MS = 400;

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

if (document.querySelector("#job[data-live]")) followJob();
