import "./sending.js";
import "./live.js";
import "./job.js";
import "./train.js";
import "./trial.js";
import "./upload.js";
