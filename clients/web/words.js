// Plain words for the server's terms and for the state of the connection.

export const STATUS_WORDS = {
  connecting: "Connecting",
  live: "Live",
  watching: "Watching",
  searching: "Waiting",
  waiting: "Waiting",
  stalled: "No new frames",
  unanswered: "No answer",
  reconnecting: "Reconnecting",
  locked: "Locked",
  taken: "Stopped",
  refused: "Stopped",
};

/** For each menu's values: [what the menu calls it, what it means]. */
const CHOICES = {
  category: {
    natural: ["Everyday scene", "Habits on photographs."],
    webpage: ["Web page", "Habits on web pages."],
    conversation: ["Conversation", "Habits on people talking."],
    landscape: ["Landscape", "Habits on landscapes."],
    auto: ["Detect it", "Told from the picture."],
  },
  saliency: {
    default: ["Content, motion", "Learnt from real people."],
    xu2014: ["Objects (Xu 2014)", "A model from a paper."],
    uniform: ["Nothing", "Eye habits alone."],
  },
  eyes: {
    default: ["Like people's", "Jump, rest and follow."],
    lemeur2016: ["Le Meur 2016", "A model from a paper."],
  },
};

/** For each attribute: [its slider's name, what a viewer is then looking at]. */
const ATTRIBUTES = {
  face: ["Faces", "a face"],
  text: ["Text", "text"],
  emotion: ["Emotion", "an expressive face"],
  sound: ["Sound", "a source of sound"],
  smell: ["Scent", "something with a scent"],
  taste: ["Food", "food or drink"],
  touch: ["Texture", "a striking texture"],
  motion: ["Action", "something in action"],
  operability: ["Tools", "a tool"],
  watchability: ["Displays", "something on display"],
  touched: ["Held things", "something held"],
  gazed: ["Looked at", "what someone looks at"],
};

// A name that is not listed is a user's own, and is shown as it is.
const lookUp = (table, name, otherwise) => (Object.hasOwn(table, name) ? table[name] : otherwise);

export const choiceWords = (menu, value) => lookUp(CHOICES[menu], value, [value, "Added by whoever runs this server."]);
export const attributeName = (attribute) => lookUp(ATTRIBUTES, attribute, [attribute])[0];
export const targetWords = (label) => lookUp(ATTRIBUTES, label, [label, label])[1];

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

/** What a visitor should know about a connection in its present state, or "". */
export function statusNotice({ status, reason, role, name, token }) {
  switch (status) {
    case "searching":
      return "No other stream is running. Start one, for example with: gaze-streamer send scene";
    case "waiting":
      return `The stream ${name} is not running. It will show here when it starts.`;
    case "stalled":
      if (role === "producer") return "No frame is getting through. Try another source.";
      return `The stream ${name} is sending no new frames. The viewers keep looking at its last one.`;
    case "unanswered":
      return "The server is not answering. Waiting for it…";
    case "reconnecting":
      return `${sentence(reason)} Trying again…`;
    case "locked":
      return token ? "That is not this server's token." : "";
    case "taken":
      return `Another tab or program now sends the stream ${name}.`;
    case "refused":
      return sentence(reason);
    default:
      return "";
  }
}

/** For a setting that the server refused. `kept` is the value that holds instead. */
export function refusalNotice({ name, value }, error, kept) {
  const cause = error.code === "full" ? ` ${sentence(error.message)}` : "";
  const refused = asText(value).slice(0, 40);
  return `The setting ${name} cannot be “${refused}”, so it stays at ${asText(kept) || "none"}.${cause}`;
}

/** An option's value as an address would spell it. */
const asText = (value) =>
  String(value?.constructor === Object ? Object.entries(value).map((pair) => pair.join(":")) : value ?? "");
