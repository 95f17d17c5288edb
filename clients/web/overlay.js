// A clear page with nothing but one stream's gaze, to lay over the same video in OBS or the like.
import { followToken, readAddress } from "./address.js";
import { Connection } from "./connection.js";
import { Stage } from "./stage.js";
import { statusNotice } from "./words.js";

const REDRAW_MS = 500; // the status also changes as time passes

const address = readAddress();
const askedName = address.watch || address.stream || null;
const stage = new Stage(document.querySelector("canvas"), { overlay: true });
const connection = new Connection({
  change: redraw,
  gaze: (gaze) => stage.follow(gaze),
  forget: () => stage.forgetGaze(),
});

/** An audience sees this page, so it shows a message only for a fault that needs the operator. */
function redraw() {
  const { status, name, runningNames } = connection;
  const hasEnded = status === "waiting" && runningNames && !runningNames.includes(name);
  if (hasEnded && !askedName) return connection.watch(null);
  if (status === "unanswered") stage.forgetGaze();
  const notices = {
    locked: `${statusNotice(connection)} Add #token= and the server's token to the end of this address.`,
    refused: statusNotice(connection),
  };
  const text = notices[status] ?? "";
  const notice = document.querySelector("p");
  if (notice.textContent !== text) notice.textContent = text;
}

followToken((token) => connection.signIn(token));
connection.watch(askedName);
setInterval(redraw, REDRAW_MS);
