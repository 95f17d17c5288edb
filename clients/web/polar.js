// The category's nine distributions of saccade amplitude and direction, one for each ninth of the picture.
import { GLOW, paint } from "./colours.js";

const SIDE = 160;
const RING_DEG = 5;
const GAMMA = 0.7; // lifts the long saccades, which a sharp peak would leave dark

export class PolarPlots {
  #cells;
  #category = null;

  constructor(element) {
    const blank = () => Object.assign(document.createElement("canvas"), { width: SIDE, height: SIDE });
    this.#cells = Array.from({ length: 9 }, blank);
    element.append(...this.#cells);
  }

  light(cell) {
    this.#cells.forEach((canvas, number) => canvas.classList.toggle("lit", number + 1 === cell));
  }

  async show(category) {
    if (category === this.#category) return;
    this.#category = category;
    try {
      const biases = await (await fetch(`biases/${encodeURIComponent(category)}`)).json();
      if (category === this.#category) biases.cells.forEach((cell, n) => plot(this.#cells[n], cell, biases.radius_deg));
    } catch {
      this.#category = null; // the server has gone, and the next gaze asks again
    }
  }
}

/** `levels` is by amplitude, then by direction counter-clockwise from the right, from 0 to 255. */
function plot(canvas, levels, radiusDeg) {
  const radius = SIDE / 2;
  const directions = levels[0].length;
  paint(canvas, GLOW, (column, row) => {
    const x = column + 0.5 - radius;
    const y = radius - row - 0.5;
    const ring = levels[Math.floor(Math.hypot(x, y) / radius * levels.length)];
    const direction = Math.floor((Math.atan2(y, x) / (2 * Math.PI) + 1) * directions) % directions;
    return ring ? (ring[direction] / 255) ** GAMMA : 0;
  });
  const context = canvas.getContext("2d");
  context.strokeStyle = "#ffffff30";
  for (let ringDeg = RING_DEG; ringDeg < radiusDeg; ringDeg += RING_DEG) {
    context.beginPath();
    context.arc(radius, radius, radius * ringDeg / radiusDeg, 0, 2 * Math.PI);
    context.stroke();
  }
}
