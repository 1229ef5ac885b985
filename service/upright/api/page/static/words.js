// The sentences that the page shows for answers and errors.

import { setup } from "./dom.js";

const DOUBTS = {
  no_evidence: "Nothing to go by",
  weak_evidence: "Not sure enough",
  conflicting_evidence: "The clues disagree",
  several_pictures: "Several pictures that lie different ways",
};

const PROBLEMS = {
  unreadable: "The file can no longer be read. It may have been moved or changed: remove it, and add it again.",
  too_many_bytes: "The file is too large. A smaller copy will work.",
  too_many_pixels: "The picture is too large. A smaller copy will work.",
  too_much_memory: "The picture is too large for this service. A smaller copy will work.",
  stalled_upload: "The upload was too slow, and was cut off.",
  busy: "The service stayed too busy for this photo.",
};
const NAMES_AN_OPTION = /\w_\w|\w=\w|--\w/;

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function percent(probability) {
  if (probability > 0.99) return ">99%";
  return probability < 0.01 ? "<1%" : `${Math.round(probability * 100)}%`;
}

/** The first few of `names`. */
export function listed(names, few = 3) {
  return names.slice(0, few).join(", ") + (names.length > few ? ` and ${names.length - few} more` : "");
}

export const doubt = ({ answer }) => DOUBTS[answer.reason] ?? "Not sure";

/** "Turned 90°", "Mirrored", both, or nothing. */
export function describe({ degrees, mirrored }) {
  if (!mirrored) return degrees ? `Turned ${degrees}°` : "";
  return degrees ? `Mirrored and turned ${degrees}°` : "Mirrored";
}

/** Describes a photo's state. With `showsGuess`, a pending photo is described by its best guess. */
export function outcome(photo, showsGuess) {
  const { answer, best, earlier } = photo;
  const proposal = () => `${best.degrees ? `turn ${best.degrees}°` : "as it is"} (${percent(answer.probabilities[best.degrees])})`;
  switch (photo.group) {
    case "waiting":
      return "Waiting…";
    case "doubtful":
      return showsGuess ? `Best guess: ${proposal()}` : `${doubt(photo)} · left as it is`;
    case "proposed":
      return `Not turned yet · ${proposal()}`;
    case "turned":
      return earlier ? `${describe(earlier) || "Corrected"} by upright fix` : describe(best);
    case "upright":
      return "Already upright";
    case "blank":
      return "Blank · left as it is";
    case "held":
      return "Left as it is";
    case "scan":
      return `A scan of ${counted(photo.prints.length, "print")}`;
    case "chosen":
      return earlier && photo.state !== "turned" && !describe(best) ? `${describe(earlier) || "Accepted"} by you earlier` : `${describe(best) || "Accepted"} by you`;
    default:
      return "";
  }
}

/**
 * In a review the user runs the program, and gets the whole message. A visitor to the service cannot
 * set options, so sentences about those are left out.
 */
export function explain({ code, detail }) {
  if (setup.source === "folder") return detail ?? "The review did not answer.";
  const sentences = detail?.split(/(?<=\.) /).filter((sentence) => !NAMES_AN_OPTION.test(sentence));
  return PROBLEMS[code] ?? (sentences?.join(" ") || "The service could not handle this photo.");
}
