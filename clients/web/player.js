// Feeds a video or a picture to the stream. Each frame is shown when its own gaze comes back, so the two keep in step.
import { sizeOf } from "./gaze.js";
import { release, SHOWN_PIXELS } from "./media.js";
import { shrunk } from "./shapes.js";

const SENT_PIXELS = 640 * 360; // the network reads no more than this
const SHORTEST_STEP_MS = 25; // every other frame of a 60 fps video
const STILL_STEP_MS = 250; // a still is sent again, so that its heat map follows the settings
const STUCK_MS = 3000;

export class Player {
  /** The id of the source's button, or null. */
  source = null;
  paused = false;
  #media = null;
  #connection;
  #handlers;
  #small = document.createElement("canvas");
  #takenAtMs = 0;
  #shownAtMs = 0;
  #videoTimeS = 0;
  #movedAtMs = 0;

  /** The handlers are frame(bitmap, delayMs), with a null delay if no gaze came, and failure(notice). */
  constructor(connection, handlers) {
    this.#connection = connection;
    this.#handlers = handlers;
    new Worker("metronome.js").onmessage = () => this.#tick();
  }

  get canPause() {
    return this.#media instanceof HTMLVideoElement;
  }

  /** Whether a video that should be playing stands still. */
  get stuck() {
    return this.canPause && !this.paused && performance.now() - this.#movedAtMs > STUCK_MS;
  }

  /** Takes over what an opener of media.js gave, or with null stops. */
  play(source, media) {
    if (this.#media) release(this.#media);
    this.source = source;
    this.#media = media;
    this.paused = false;
    this.#takenAtMs = 0;
    this.#movedAtMs = performance.now();
    media?.addEventListener("failure", ({ detail }) => media === this.#media && this.#handlers.failure(detail));
    const onVideoFrame = () => {
      if (media !== this.#media) return;
      this.#take(SHORTEST_STEP_MS);
      media.requestVideoFrameCallback(onVideoFrame);
    };
    media?.requestVideoFrameCallback?.(onVideoFrame);
  }

  togglePause() {
    this.paused = !this.paused;
    this.#movedAtMs = performance.now();
    if (this.paused) this.#media.pause();
    else this.#media.play().catch(() => {}); // a pause that follows at once cancels it
  }

  #tick() {
    const media = this.#media;
    if (!media) return;
    const moved = this.canPause && media.currentTime !== this.#videoTimeS;
    if (moved) {
      this.#videoTimeS = media.currentTime;
      this.#movedAtMs = performance.now();
    }
    const framesAreAnnounced = media.requestVideoFrameCallback && !document.hidden;
    this.#take(moved && !framesAreAnnounced ? SHORTEST_STEP_MS : STILL_STEP_MS);
  }

  /** Takes a frame, unless the last was under `stepMs` ago or the server is behind. */
  async #take(stepMs) {
    const media = this.#media;
    const { stream } = this.#connection;
    const nowMs = performance.now();
    if (nowMs - this.#takenAtMs < stepMs || (stream.hello && !stream.ready)) return;
    this.#takenAtMs = nowMs;
    const picture = await snapshot(media).catch(() => null); // a video has no frame while it seeks
    if (!picture) return;
    const gaze = await stream.send(this.#shrink(picture));
    const isOutdated = media !== this.#media || nowMs < this.#shownAtMs;
    if (isOutdated || (!gaze && stream.hello)) return picture.close();
    this.#shownAtMs = nowMs;
    this.#handlers.frame(picture, gaze && performance.now() - nowMs);
  }

  #shrink(picture) {
    const [width, height] = shrunk(sizeOf(picture), SENT_PIXELS);
    const context = Object.assign(this.#small, { width, height }).getContext("2d", { willReadFrequently: true });
    context.imageSmoothingQuality = picture.width > 2 * width ? "medium" : "low"; // "low" skips pixels beyond a half
    context.drawImage(picture, 0, 0, width, height);
    return this.#small;
  }
}

function snapshot(media) {
  const [resizeWidth, resizeHeight] = shrunk(sizeOf(media), SHOWN_PIXELS);
  const tooLarge = resizeWidth < sizeOf(media)[0];
  return createImageBitmap(media, tooLarge ? { resizeWidth, resizeHeight, resizeQuality: "medium" } : {});
}
