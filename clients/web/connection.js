// The model of the page's one connection: it produces a stream or watches one. It draws nothing.
import { GazeStream, listStreams } from "./gaze.js";

const QUIET_MS = 3000; // without a message for this long, the page no longer calls itself live
const LIST_EVERY_MS = 2000;
const TAKEN_CLOSE_CODE = 4000;

export class Connection {
  /** "producer" or "watcher". */
  role = null;
  /** Of the stream. Null while a watcher looks for one. */
  name = null;
  /** The open `GazeStream`, or null. */
  stream = null;
  /** The server's last greeting, which lists its categories and presets. */
  hello = null;
  /** The stream's options as the server last told them, or null. */
  options = null;
  /** The streams that a watcher can choose from, or null until the server has listed them. */
  runningNames = null;
  token = null;
  #handlers;
  #failure = null; // why the link is down, as GazeStream's "close" tells it
  #messageAtMs = 0;
  #startedAtMs = 0;
  #frameAtMs = null;
  #listTimer;
  #openCount = 0;

  /** Each handler is optional: change(), hello(), gaze(message), preview(bitmap), error(message), and forget(), for
   * when the gaze so far no longer holds. */
  constructor(handlers) {
    this.#handlers = handlers;
  }

  /** One of the keys of `STATUS_WORDS`. It also changes by itself, as time passes without a message. */
  get status() {
    const isQuietSince = (atMs) => performance.now() - atMs > QUIET_MS;
    if (!this.role) return "connecting";
    if (this.#failure?.status === 401) return "locked";
    if (this.#failure?.code === TAKEN_CLOSE_CODE) return "taken";
    if (this.#failure) return this.#failure.retrying ? "reconnecting" : "refused";
    const expectsMessage = this.role === "watcher" || !this.stream.ready;
    if (expectsMessage && isQuietSince(this.#messageAtMs)) return "unanswered";
    if (this.name === null && this.runningNames) return "searching";
    if (!this.stream?.hello) return "connecting";
    if (!this.options) return "waiting";
    if (isQuietSince(this.#frameAtMs ?? this.#startedAtMs)) return "stalled";
    if (this.#frameAtMs === null) return "connecting";
    return this.role === "producer" ? "live" : "watching";
  }

  /** Why the link is down, or undefined. */
  get reason() {
    return this.#failure?.reason;
  }

  produce(name) {
    this.#open("producer", name);
  }

  /** With null, it watches the first stream that it finds. */
  watch(name) {
    // The server may still list the stream that this page is just leaving.
    const leftName = this.role === "producer" && this.stream?.hello ? this.name : null;
    if (this.role !== "watcher") this.runningNames = null;
    this.#open("watcher", name);
    this.#keepListing(leftName);
  }

  signIn(token) {
    this.token = token;
    if (this.role === "producer" && this.status !== "taken") this.produce(this.name);
    if (this.role === "watcher") this.watch(this.name);
  }

  #open(role, name) {
    this.stream?.close();
    clearTimeout(this.#listTimer);
    this.#openCount++;
    this.role = role;
    this.name = name;
    this.#failure = null;
    this.#messageAtMs = performance.now();
    if (role === "watcher") this.options = null;
    this.stream = name === null ? null : this.#newStream();
    this.#handlers.forget?.();
    this.#handlers.change?.();
  }

  #newStream() {
    const watch = this.role === "watcher";
    const preview = watch && this.#handlers.preview ? 1 : null;
    const maps = this.#handlers.preview ? 1 : null; // a map is of use only over the picture
    const stream = new GazeStream(this.name, { token: this.token, watch, preview, maps });
    for (const type of ["hello", "stream", "options", "gaze", "preview", "heartbeat"]) {
      stream.on(type, () => (this.#messageAtMs = performance.now()));
    }
    stream.on("hello", (hello) => {
      this.hello = hello;
      this.#failure = null;
      this.#takeStart(watch ? null : hello.options);
      this.#handlers.hello?.();
    });
    stream.on("stream", ({ options }) => this.#takeStart(options));
    stream.on("options", ({ options }) => (this.options = options));
    stream.on("gaze", (gaze) => {
      if (gaze.id !== null) this.#frameAtMs = performance.now(); // the eyes move without frames too
      this.#handlers.gaze?.(gaze);
    });
    stream.on("preview", async ({ image }) => {
      const picture = await createImageBitmap(image);
      if (stream === this.stream) this.#handlers.preview(picture);
    });
    stream.on("error", ({ message }) => stream.hello && this.#handlers.error?.(message)); // else "close" tells it
    stream.on("close", (failure) => {
      if (stream !== this.stream) return;
      this.#failure = failure;
      this.#handlers.forget?.();
    });
    for (const type of ["hello", "stream", "options", "close"]) stream.on(type, () => this.#handlers.change?.());
    return stream;
  }

  /** A viewing starts with these options, or with null has ended. */
  #takeStart(options) {
    this.options = options;
    this.#startedAtMs = performance.now();
    this.#frameAtMs = null;
    this.#handlers.forget?.();
  }

  async #keepListing(leftName) {
    const openCount = this.#openCount;
    const { streams, error } = await listStreams({ token: this.token }).then(
      (streams) => ({ streams }),
      (error) => ({ error }),
    );
    if (openCount !== this.#openCount) return;
    this.runningNames = streams?.map(({ name }) => name).filter((name) => name !== leftName).sort() ?? null;
    if (this.name === null) {
      // With no stream open, the list is all that tells of the server.
      if (this.runningNames?.length) return this.watch(this.runningNames[0]);
      this.#messageAtMs = performance.now();
      this.#failure = error && { status: error.status, reason: "the server is not answering", retrying: true };
    }
    if (error?.status !== 401) this.#listTimer = setTimeout(() => this.#keepListing(null), LIST_EVERY_MS);
    this.#handlers.change?.();
  }
}
