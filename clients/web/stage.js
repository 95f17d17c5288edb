// A canvas with the gaze on it, over the picture if there is one. It redraws itself.
import { HEAT, paint } from "./colours.js";
import { Marks } from "./marks.js";
import { isTall } from "./shapes.js";

const IDLE_DRAW_MS = 50; // with nothing new, only the trails fade
const WIDEST_PAGE = 16 / 9; // the shape of the window through which a tall picture is shown
const SCROLL_MARGIN = 0.2; // of that window's height: it scrolls when observer 0 is this near to an edge
const SCROLL_MS = 250;

export class Stage {
  trails = true;
  heat = false;
  /** While it is set, the marks stand still. The heat map still follows. */
  frozen = false;
  #canvas;
  #overlay;
  #picture = null;
  #size = null; // of the picture, or without one, of the frames that the gaze is on
  #map = null;
  #heatCanvas = document.createElement("canvas");
  #paintedMap = null;
  #marks = new Marks();
  #marksTimeMs = 0;
  #scroll = 0; // the share of a tall picture that is above the window
  #drawnAtMs = 0;
  #needsDrawing = false;

  /** With `overlay`, there is no picture, and the whole frame is fitted to the canvas. */
  constructor(canvas, { overlay = false } = {}) {
    this.#canvas = canvas;
    this.#overlay = overlay;
    const drawEachFrame = (nowMs) => {
      requestAnimationFrame(drawEachFrame);
      if (this.#needsDrawing || nowMs - this.#drawnAtMs >= IDLE_DRAW_MS) this.#draw(nowMs);
    };
    requestAnimationFrame(drawEachFrame);
  }

  get scrolls() {
    return this.#picture !== null && isTall(this.#size);
  }

  get showsCrowd() {
    return this.#marks.isCrowd;
  }

  /** Takes over an ImageBitmap, or null for no picture. */
  show(picture) {
    this.#picture?.close();
    this.#picture = picture;
    this.#size = picture && [picture.width, picture.height];
    this.#needsDrawing = true;
    if (!this.scrolls) this.#scroll = 0;
    if (!picture) return;
    this.#canvas.parentElement.style.setProperty("--shape", this.scrolls ? 1 : picture.width / picture.height);
  }

  forgetGaze() {
    this.#marks.forget();
    this.#map = null;
  }

  /** Takes a `gaze` message. Gives whether the marks moved on. */
  follow(gaze) {
    this.#needsDrawing = true;
    this.#map = gaze.saliency ?? this.#map;
    if (this.#overlay) this.#size = [gaze.width, gaze.height];
    if (this.frozen && gaze.eyes.length === this.#marks.eyes.length) return false;
    this.#marks.follow(gaze, this.#marksTimeMs);
    return true;
  }

  #draw(nowMs) {
    const stepMs = nowMs - this.#drawnAtMs;
    this.#drawnAtMs = nowMs;
    this.#needsDrawing = false;
    if (!this.frozen) this.#marksTimeMs += stepMs;
    const context = this.#clearedContext();
    if (!this.#size) return;

    const view = this.#view();
    const shownHeight = Math.min(view.height, this.#canvas.height);
    context.save();
    const left = Math.round((this.#canvas.width - view.width) / 2);
    const top = Math.round((this.#canvas.height - shownHeight) / 2);
    context.translate(left, top);
    if (this.scrolls) this.#scrollToObserver(shownHeight / view.height, stepMs);
    context.translate(0, -this.#scroll * view.height);
    if (this.#picture) this.#drawPicture(context, view);
    if (this.heat && this.#map) this.#drawHeat(context, view);
    if (this.trails) this.#marks.drawTrails(context, view, this.#marksTimeMs);
    this.#marks.drawRings(context, view);
    // Keeps only what is inside the picture's window.
    const radius = this.#overlay || document.fullscreenElement ? 0 : 14 * devicePixelRatio;
    Object.assign(context, { globalCompositeOperation: "destination-in", fillStyle: "black" }).beginPath();
    context.roundRect(0, this.#scroll * view.height, view.width, shownHeight, radius);
    context.fill();
    context.restore();
  }

  #clearedContext() {
    const canvas = this.#canvas;
    const width = Math.round(canvas.clientWidth * devicePixelRatio);
    const height = Math.round(canvas.clientHeight * devicePixelRatio);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const context = canvas.getContext("2d");
    context.clearRect(0, 0, width, height);
    return context;
  }

  /** The whole picture's {width, height} in the canvas's pixels, and the `unit` of the marks' sizes. */
  #view() {
    const canvas = this.#canvas;
    const shape = this.#size[0] / this.#size[1];
    const width = Math.round(Math.min(canvas.width, canvas.height * (this.scrolls ? WIDEST_PAGE : shape)));
    const height = Math.round(width / shape);
    const shownPixels = width * Math.min(height, canvas.height);
    return { width, height, unit: Math.max(Math.sqrt(shownPixels) / 800, 0.55 * devicePixelRatio) };
  }

  #scrollToObserver(shownShare, stepMs) {
    const y = this.#marks.eyes[0]?.[1] ?? 0;
    const showing = (scroll, margin) => clamp(scroll, y - (1 - margin) * shownShare, y - margin * shownShare);
    const wanted = showing(this.#scroll, SCROLL_MARGIN);
    const eased = wanted + (this.#scroll - wanted) * Math.exp(-stepMs / SCROLL_MS);
    this.#scroll = clamp(showing(eased, SCROLL_MARGIN / 2), 0, 1 - shownShare); // a long jump is not waited for
  }

  #drawPicture(context, { width, height }) {
    context.fillStyle = "white"; // what the server sees through a clear video
    context.fillRect(0, 0, width, height);
    context.drawImage(this.#picture, 0, 0, width, height);
  }

  #drawHeat(context, { width, height }) {
    const map = this.#map;
    if (this.#paintedMap !== map) {
      this.#paintedMap = map;
      Object.assign(this.#heatCanvas, { width: map.width, height: map.height });
      // A flat map stays cool: its peak counts as at least eight times the mean.
      const peak = map.data.reduce((most, value) => Math.max(most, value), 8 / map.data.length);
      paint(this.#heatCanvas, HEAT, (x, y) => Math.sqrt(map.data[y * map.width + x] / peak));
    }
    context.imageSmoothingQuality = "high";
    context.drawImage(this.#heatCanvas, 0, 0, width, height);
  }
}

const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
