import "./sending.js";
import "./history.js";
import "./live.js";
import "./trial.js";
import "./upload.js";
