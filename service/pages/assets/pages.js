import "./sending.js";
import "./history.js";
import "./live.js";
import "./job.js";
import "./train.js";
import "./trial.js";
import "./upload.js";
