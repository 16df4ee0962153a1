import "./job.js";
import "./train.js";
import "./trial.js";
import "./upload.js";

document.addEventListener("submit", (event) => {
  const { confirm: question, busy } = event.target.dataset;
  if (question && !confirm(question)) event.preventDefault();
  if (busy) event.target.querySelector("button").textContent = busy;
});
