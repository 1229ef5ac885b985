// The sentences that the page shows for answers and errors.

const DOUBTS = {
  no_evidence: "Nothing to go by",
  weak_evidence: "Not sure enough",
  conflicting_evidence: "The clues disagree",
  several_pictures: "Several pictures that lie different ways",
};

const PROBLEMS = {
  unreadable: "The file can no longer be read. It may have been moved or changed: remove it, and add it again.",
  unsupported_format: "This is not a kind of picture that Upright can read here. A copy saved as JPEG or PNG will work.",
  too_many_bytes: "The file is too large. A smaller copy will work.",
  too_many_pixels: "The picture is too large. A smaller copy will work.",
  too_much_memory: "The picture is too large for this service. A smaller copy will work.",
  stalled_upload: "The upload was too slow, and was cut off.",
  busy: "The service stayed too busy for this photo.",
};
const FOR_OPERATORS = /UPRIGHT_|\w=\w|--\w|\bmax_|\bpip\b/;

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

/** Describes a photo's state. With `showsGuess`, a pending photo is described by its best guess. */
export function outcome(photo, showsGuess) {
  const { answer, bestDegrees: guess } = photo;
  const proposal = () => `${guess ? `turn ${guess}°` : "as it is"} (${percent(answer.probabilities[guess])})`;
  switch (photo.group) {
    case "waiting":
      return "Waiting…";
    case "doubtful":
      return showsGuess ? `Best guess: ${proposal()}` : `${doubt(photo)} · left as it is`;
    case "proposed":
      return `Not turned yet · ${proposal()}`;
    case "turned":
      return answer ? `Turned ${guess}°` : "Turned by upright fix";
    case "upright":
      return "Already upright";
    case "chosen":
      return guess ? `Turned ${guess}° by you` : "Accepted by you";
    default:
      return "";
  }
}

/** The service's `detail` is a cause and then a remedy, which is for programs and operators. */
export function explain({ code, detail }) {
  const cause = detail?.split(/\.\s|;\s|\.$/)[0];
  return PROBLEMS[code] ?? (cause && !FOR_OPERATORS.test(cause) ? `${cause}.` : "The service could not handle this photo.");
}
