// Draws the page: `draw` from the models, and the stage, the eyes, the plots and the meters from frames and gaze.
import { heatGradient } from "./colours.js";
import { activeWeights } from "./controls.js";
import { PolarPlots } from "./polar.js";
import { Stage } from "./stage.js";
import { attributeName, choiceWords, STATUS_WORDS, statusNotice, targetWords } from "./words.js";

const METER_MS = 1000;
const STUCK_NOTICE = "The video is not moving. Click the page, or try another source.";

export const $ = (id) => document.getElementById(id);
export const stage = new Stage($("stage"));
const polar = new PolarPlots($("polar"));
let delaysMs = [];

/** Everything that follows from the models. It may be called at any time, and often. */
export function draw({ connection, settings, player, notices }) {
  const { status, role } = connection;
  const paused = status === "live" && player.paused;
  const stuck = status === "live" && player.stuck;
  const running = ["live", "watching"].includes(status) && !paused && !stuck;
  stage.frozen = player.paused;

  setText("link", paused ? "Paused" : STATUS_WORDS[stuck ? "stalled" : status]);
  $("link").classList.toggle("running", running);
  $("link").classList.toggle("stopped", ["locked", "taken", "refused"].includes(status));
  const notice = stuck ? STUCK_NOTICE : statusNotice(connection);
  setText("notice", [...notices, notice].filter(Boolean).join("\n"));
  $("ways-on").hidden = status !== "taken";
  const wasHidden = $("sign-in").hidden;
  $("sign-in").hidden = status !== "locked";
  if (wasHidden && status === "locked") $("token").focus();

  const weights = activeWeights(settings.values).map(([name, weight]) => `${attributeName(name)} ×${weight}`);
  setText("steered", weights.length ? `Steered: ${weights.join(", ")}` : "");
  $("paused").hidden = !player.paused;
  $("pause").disabled = !player.canPause;
  $("heat-key").hidden = !stage.heat;
  $("trails-key").hidden = !stage.trails;
  $("tall-key").hidden = !stage.scrolls;
  $("others-key").hidden = settings.values?.observers === 1;
  $("others-key").classList.toggle("crowd", stage.showsCrowd);

  const source = role === "watcher" ? "watch" : player.source;
  for (const button of $("sources").children) press(button.id, button.id === source);
  press("trails", stage.trails);
  press("heat", stage.heat);
  press("pause", player.paused);
  drawStreamMenu(connection);
}

function drawStreamMenu({ role, name, runningNames }) {
  const menu = $("streams");
  const names = [...new Set([name, ...(runningNames ?? [])])].filter(Boolean).sort();
  menu.hidden = role !== "watcher" || !names.length;
  const state = JSON.stringify([name, names]);
  if (menu.dataset.state === state) return; // drawing the same again would disturb an open menu
  menu.dataset.state = state;
  menu.replaceChildren(...names.map((each) => new Option(each, each, false, each === name)));
}

const press = (id, pressed) => $(id).setAttribute("aria-pressed", pressed);

function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text; // or a screen reader says it again
}

/** `delayMs` is null where it is not known. */
export function showFrame(picture, delayMs = null) {
  stage.show(picture);
  delaysMs.push(delayMs);
}

export function showGaze(gaze) {
  polar.show(gaze.category);
  setText("tag", choiceWords("category", gaze.category)[0]);
  if (!stage.follow(gaze)) return;
  const [x, y] = gaze.eyes[0];
  $("ball").setAttribute("transform", `translate(${(x / gaze.width - 0.5) * 56} ${(y / gaze.height - 0.5) * 24})`);
  const fixation = gaze.fixations.findLast(({ observer }) => observer === 0);
  if (!fixation) return;
  polar.light(fixation.cell);
  setText("label", targetWords(fixation.label ?? ""));
}

export function forgetGaze() {
  stage.forgetGaze();
  polar.light(null);
  setText("label", "");
}

let meteredAtMs = performance.now();
setInterval(() => {
  const known = delaysMs.filter((delayMs) => delayMs !== null).sort((a, b) => a - b);
  setText("fps", String(Math.round(delaysMs.length * 1000 / (performance.now() - meteredAtMs))));
  setText("delay", known.length ? String(Math.round(known[Math.floor(known.length / 2)])) : "–");
  delaysMs = [];
  meteredAtMs = performance.now();
}, METER_MS);

$("heat-key").firstElementChild.style.background = heatGradient();
