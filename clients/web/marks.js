// The observers' rings and trails. Positions are kept as fractions of the picture, so they hold at any window shape.
import { observerColour } from "./colours.js";

const TRAIL_MS = 1300;
const TRAIL_FIXATIONS = 9;
const MOST_RINGS = 12; // more would hide the picture
const OUTLINE = "#0b121699";

export class Marks {
  /** Where each observer looks, as [x, y]. */
  eyes = [];
  #paths = new Map();
  #epoch = null;

  /** In a crowd, all but observer 0 are dots without trails. */
  get isCrowd() {
    return this.eyes.length > MOST_RINGS;
  }

  forget() {
    this.eyes = [];
    this.#paths.clear();
  }

  follow({ epoch, eyes, fixations, width, height }, nowMs) {
    if (epoch !== this.#epoch) this.forget();
    this.#epoch = epoch;
    this.eyes = eyes.map(([x, y]) => [x / width, y / height]);
    for (const { observer, x, y } of fixations) {
      if (observer >= MOST_RINGS) continue;
      const path = [...(this.#paths.get(observer) ?? []), { x: x / width, y: y / height, atMs: nowMs }];
      this.#paths.set(observer, path.slice(-TRAIL_FIXATIONS));
    }
  }

  /** `view` is the picture's {width, height} on the canvas, and the `unit` of the marks' sizes, all in pixels. */
  drawTrails(context, { width, height, unit }, nowMs) {
    context.lineCap = "round";
    for (const [observer, path] of this.#paths) {
      const eye = this.eyes[observer];
      if (!eye || (observer > 0 && this.isCrowd)) continue;
      context.strokeStyle = context.fillStyle = observerColour(observer);
      context.lineWidth = (observer ? 2 : 3) * unit;
      path.slice(0, -1).forEach((from, number) => {
        const to = number === path.length - 2 ? { x: eye[0], y: eye[1] } : path[number + 1];
        context.globalAlpha = Math.max(0, 1 - (nowMs - path[number + 1].atMs) / TRAIL_MS) * (observer ? 0.8 : 1);
        context.beginPath();
        context.moveTo(from.x * width, from.y * height);
        context.lineTo(to.x * width, to.y * height);
        context.stroke();
        circle(context, from.x * width, from.y * height, (observer ? 3.5 : 5) * unit);
        context.fill();
      });
    }
    context.globalAlpha = 1;
  }

  drawRings(context, { width, height, unit }) {
    for (let observer = this.eyes.length - 1; observer >= 0; observer--) {
      const [x, y] = this.eyes[observer];
      const colour = observerColour(observer);
      if (this.isCrowd && observer > 0) {
        circle(context, x * width, y * height, (2.5 + 22 / Math.sqrt(this.eyes.length)) * unit);
        Object.assign(context, { fillStyle: colour, strokeStyle: OUTLINE, lineWidth: 2 * unit });
        context.stroke();
        context.fill();
        continue;
      }
      circle(context, x * width, y * height, (observer ? 12 : 22) * unit);
      for (const [strokeStyle, lineWidth] of [[OUTLINE, 6.5], [colour, observer ? 3 : 4]]) {
        Object.assign(context, { strokeStyle, lineWidth: lineWidth * unit });
        context.stroke();
      }
    }
  }
}

function circle(context, x, y, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
}
