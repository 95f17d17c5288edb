// A gaze-streamer client for browsers. It stands alone: import it from the server, or copy it into your own site.

const MOST_UNANSWERED = 2; // so that delay cannot build up
const PATIENCE_MS = 15000; // without an answer for this long, the link counts as dead
const WATCHER_PATIENCE_MS = 5000; // a watcher gets a heartbeat every second
const RETRY_MS = 1000;
const FINAL_CLOSE_CODES = [1008, 4000]; // a wrong option; another producer took the stream
const OWN_SERVER = new URL(".", import.meta.url);

/** Why a stream cannot have this name, or null if it can. */
export const nameFault = (name) =>
  (/^[\w-]{1,64}$/.test(name) ? null : `a stream's name is 1 to 64 letters, digits, - and _, not “${name}”`);

/** The streams that are running, as [{name, category, observers, width, height, ...}]. Errors carry a `status`. */
export async function listStreams({ server = OWN_SERVER, token } = {}) {
  const response = await fetch(address(server, "v1/streams", { token }), { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return (await response.json()).streams;
}

/** The producer of a stream, or with `watch: true` a watcher. It reconnects by itself, with its options. */
export class GazeStream {
  #access;
  #path;
  #options;
  #watching;
  #socket;
  #closed = false;
  #handlers = new Map();
  #unanswered = new Map();
  #nextId = 0;
  #silenceTimer;
  #canvas = document.createElement("canvas");
  /** The server's greeting, or null while there is no connection. */
  hello = null;

  /**
   * Connects to the stream `name`. `options` are its stream options, or a watcher's `maps` and `preview`. `server` is
   * by default where this module came from. Nothing throws: failures come as "error" and "close" events.
   */
  constructor(name, { server = OWN_SERVER, token, watch = false, ...options } = {}) {
    this.#access = { server, token };
    this.#path = `v1/streams/${encodeURIComponent(name)}${watch ? "/watch" : ""}`;
    this.#options = watch ? { ...options, heartbeat: 1 } : options;
    this.#watching = watch;
    // A browser would not tell why the server refused the name.
    const reason = nameFault(name);
    if (reason) queueMicrotask(() => this.#emit("close", { reason, retrying: false }));
    else this.#connect();
  }

  /** `type` is a message's type, "fixation" for each fixation, or "close" for {reason, code, status, retrying}. */
  on(type, handler) {
    this.#handlers.set(type, [...(this.#handlers.get(type) ?? []), handler]);
    return this;
  }

  /** Whether `send` would take a frame now. */
  get ready() {
    return this.hello !== null && this.#unanswered.size < MOST_UNANSWERED;
  }

  /**
   * Sends a canvas, video, image or ImageBitmap at its own size, with `notes` as the frame's other fields. Gives its
   * `gaze`, in that picture's pixels, or null if it was skipped, dropped or refused.
   */
  async send(picture, notes = {}) {
    const [width, height] = sizeOf(picture);
    if (!this.ready || !width || !height) return null;
    const context = Object.assign(this.#canvas, { width, height }).getContext("2d", { willReadFrequently: true });
    context.fillStyle = "white"; // what a page shows through a clear picture
    context.fillRect(0, 0, width, height);
    context.drawImage(picture, 0, 0);
    // Not toBlob, which waits for the page to be idle.
    const image = this.#canvas.toDataURL("image/jpeg", 0.85).split(",")[1];
    const reply = await this.#requestOrEmitError({ ...notes, type: "frame", image });
    return reply?.type === "gaze" ? reply : null;
  }

  /** Changes options while the stream runs. Gives false if the server refused them, which also comes as an "error". */
  async change(options) {
    if (this.#socket?.readyState === WebSocket.CONNECTING) {
      await new Promise((resolve) => ["open", "close"].map((type) => this.#socket.addEventListener(type, resolve)));
    }
    const reply = await this.#requestOrEmitError({ ...options, type: "options" });
    if (reply?.type === "error") return false;
    Object.assign(this.#options, options);
    return true;
  }

  /** Sends any message of the protocol, once. Gives its reply, which may be an `error`, or null if the link is down. */
  async request(message) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return null;
    const id = this.#nextId++;
    this.#socket.send(JSON.stringify({ ...message, id }));
    const timer = setTimeout(() => this.#lose({}), PATIENCE_MS);
    return new Promise((resolve) => this.#unanswered.set(id, resolve)).finally(() => clearTimeout(timer));
  }

  /** Ends the connection for good. Calls that are still waiting give null. */
  close() {
    this.#closed = true;
    this.#hangUp();
  }

  #connect() {
    if (this.#closed) return;
    const { server, token } = this.#access;
    const url = address(server, this.#path, { ...this.#options, token, format: "json" });
    this.#socket = new WebSocket(url.href.replace(/^http/, "ws"));
    this.#socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    this.#socket.onclose = (event) => this.#lose(event);
    this.#silenceTimer = setTimeout(() => this.#lose({}), PATIENCE_MS);
  }

  async #requestOrEmitError(message) {
    const reply = await this.request(message);
    if (reply?.type === "error") this.#emit("error", reply);
    return reply;
  }

  #receive(message) {
    const { type, id, saliency, samples, width, height } = message;
    clearTimeout(this.#silenceTimer);
    if (this.#watching) this.#silenceTimer = setTimeout(() => this.#lose({}), WATCHER_PATIENCE_MS);
    if (type === "hello") this.hello = message;
    if (type === "preview") message.image = new Blob([bytesOf(message.image)], { type: "image/jpeg" });
    if (saliency) saliency.data = floatsOf(saliency.data);
    if (samples) {
      samples.kind = bytesOf(samples.kind);
      for (const name of ["xy", "left_xy", "pupil_mm"]) if (samples[name]) samples[name] = floatsOf(samples[name]);
    }
    this.#unanswered.get(id)?.(message);
    const wasAwaited = this.#unanswered.delete(id);
    if (type === "error" && wasAwaited) return; // its sender has it
    this.#emit(type, message);
    if (type !== "gaze") return;
    for (const fixation of message.fixations) this.#emit("fixation", { ...fixation, width, height });
  }

  async #lose({ code, reason }) {
    this.#hangUp();
    // A browser hides why a handshake failed, but the same checks guard the list of streams.
    const refusal = reason ? null : await listStreams(this.#access).then(() => null, (error) => error);
    if (this.#closed) return;
    const status = refusal?.status;
    const retrying = !FINAL_CLOSE_CODES.includes(code) && ![401, 403].includes(status);
    if (retrying) setTimeout(() => this.#connect(), RETRY_MS);
    reason ||= status < 500 ? refusal.message.trim() : "the server is not answering";
    this.#emit("close", { reason, code, status, retrying });
  }

  #hangUp() {
    clearTimeout(this.#silenceTimer);
    this.hello = null;
    if (this.#socket) Object.assign(this.#socket, { onmessage: null, onclose: null }).close();
    this.#unanswered.forEach((resolve) => resolve(null));
    this.#unanswered.clear();
  }

  #emit(type, message) {
    const handlers = this.#handlers.get(type);
    if (handlers) handlers.forEach((handler) => handler(message));
    else if (["error", "close"].includes(type)) console.error("gaze-streamer:", message.message ?? message.reason);
  }
}

/** The [width, height] of a picture's own pixels. */
export const sizeOf = (picture) => [
  picture.videoWidth ?? picture.naturalWidth ?? picture.width,
  picture.videoHeight ?? picture.naturalHeight ?? picture.height,
];

function address(server, path, query) {
  const url = new URL(path, String(server).replace(/^ws/, "http").replace(/\/?$/, "/"));
  for (const [name, value] of Object.entries(query)) {
    if (value != null) url.searchParams.set(name, inQuery(name, value));
  }
  return url;
}

/** An option's value as a URL's query gives it. */
function inQuery(name, value) {
  if (name === "regions" && Array.isArray(value)) return JSON.stringify(value);
  if (value.constructor === Object) return Object.entries(value).map((pair) => pair.join(":")).join(",");
  return String(value);
}

const floatsOf = (base64) => new Float32Array(bytesOf(base64).buffer);

function bytesOf(base64) {
  const text = atob(base64);
  return new Uint8Array(text.length).map((_, place) => text.charCodeAt(place));
}
