// What the page can play. Each opener gives a video or a canvas, or throws an error that a visitor can read.
// A video that later breaks off sends a "failure" event, whose `detail` says why.
import { sizeOf } from "./gaze.js";
import { shrunk } from "./shapes.js";

export const SHOWN_PIXELS = 1920 * 1080;
const DRAWING_WIDTH = 1280; // for an SVG, which may have no size of its own

export async function openScene() {
  // Through a blob, because Safari plays an address only from a server that answers ranges.
  const response = await fetch("scene.mp4").catch(() => null);
  if (!response?.ok) throw new Error("The scene could not be fetched: the server is not answering.");
  return openFile(new File([await response.blob()], "the scene", { type: "video/mp4" }));
}

export async function openFile(file) {
  const src = URL.createObjectURL(file);
  try {
    if (file.type.startsWith("image/")) return await openPicture(src, file.type === "image/svg+xml");
    const video = await playing({ src, loop: true });
    video.onerror = () => fail(video, `${file.name} is damaged or cut short, and cannot be played to its end.`);
    return video;
  } catch {
    URL.revokeObjectURL(src);
    throw new Error(`This browser cannot play ${file.name}. Try an MP4, WebM, JPEG or PNG file.`);
  }
}

export const openCamera = () =>
  capture("camera", "getUserMedia", { video: { width: { ideal: 1280 }, frameRate: { ideal: 30 } } });

export const openScreen = () => capture("screen", "getDisplayMedia", { video: true });

/** Turns the camera's light off, or frees the file. */
export function release(media) {
  media.pause?.();
  media.srcObject?.getTracks().forEach((track) => track.stop());
  if (media.src) URL.revokeObjectURL(media.src);
}

async function openPicture(src, isDrawing) {
  const image = Object.assign(new Image(), { src });
  await image.decode();
  const [ownWidth, ownHeight] = sizeOf(image);
  const drawingSize = [DRAWING_WIDTH, DRAWING_WIDTH * (ownHeight / ownWidth || 9 / 16)];
  const [width, height] = shrunk(isDrawing ? drawingSize : [ownWidth, ownHeight], SHOWN_PIXELS);
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = canvas.getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(image, 0, 0, width, height);
  URL.revokeObjectURL(src);
  // Transparent parts get the background on which the rest shows best.
  context.fillStyle = isLight(canvas) ? "#202020" : "white";
  context.globalCompositeOperation = "destination-over";
  context.fillRect(0, 0, width, height);
  return canvas;
}

/** Whether the opaque parts are nearly white. */
function isLight(canvas) {
  const side = 256;
  const context = Object.assign(document.createElement("canvas"), { width: side, height: side }).getContext("2d");
  context.drawImage(canvas, 0, 0, side, side);
  const { data } = context.getImageData(0, 0, side, side);
  let opacity = 0;
  let lightOpacity = 0;
  for (let place = 0; place < data.length; place += 4) {
    const [red, green, blue, alpha] = data.subarray(place, place + 4);
    opacity += alpha;
    if (Math.min(red, green, blue) > 200) lightOpacity += alpha;
  }
  return lightOpacity > 0.75 * opacity;
}

const fail = (video, detail) => video.dispatchEvent(new CustomEvent("failure", { detail }));

async function capture(device, method, constraints) {
  if (!isSecureContext) throw new Error(`Browsers share a ${device} only with localhost or an https address.`);
  if (!navigator.mediaDevices?.[method]) throw new Error(`This browser cannot share a ${device}.`);
  try {
    const srcObject = await navigator.mediaDevices[method](constraints);
    const video = await playing({ srcObject });
    const notice = `The ${device === "camera" ? "camera" : "shared screen"} has stopped.`;
    srcObject.getVideoTracks()[0].onended = () => fail(video, notice);
    return video;
  } catch (error) {
    throw new Error({
      NotAllowedError: `Access to the ${device} was refused. Allow it in the browser, then try again.`,
      NotFoundError: `No ${device} was found.`,
    }[error.name] ?? `The ${device} could not be started. Is another program using it?`);
  }
}

async function playing(properties) {
  const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true }, properties);
  await new Promise((resolve, reject) => Object.assign(video, { onloadeddata: resolve, onerror: reject }).load());
  if (!video.videoWidth) throw new Error("It has no picture.");
  // A phone that saves power refuses to play until it is touched.
  video.play().catch(() => addEventListener("click", () => video.play(), { once: true }));
  return video;
}
