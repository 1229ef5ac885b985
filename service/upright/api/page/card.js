// One photo on the page: its picture, faces, four possible turns and download.

import { post } from "./api.js";
import { draw, drawPhoto } from "./picture.js";
import { save } from "./save.js";

const TURNS = [0, 90, 180, 270];
const DOUBTS = {
  no_evidence: "Nothing to go by",
  weak_evidence: "Not sure enough",
  conflicting_evidence: "The clues disagree",
};

const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);
const share = (fraction) => `${fraction * 100}%`;

function percent(probability) {
  if (probability > 0.99) return ">99%";
  return probability < 0.01 ? "<1%" : `${Math.round(probability * 100)}%`;
}

export class Card {
  /** The id of the list that the card belongs in. */
  group = "waiting";
  turn = 0;
  result = null;
  #mode = "lossless";

  constructor(file, signal, onChange, onRetry) {
    Object.assign(this, { file, signal, onChange, onRetry, element: fromTemplate("card") });
    this.#part("h3").textContent = this.#part("h3").title = file.name;
    this.#part("canvas").ariaLabel = file.name;
    this.#part(".download").ariaLabel = `Download ${file.name}`;
    this.#part(".download").onclick = () => this.#download();
  }

  async judge() {
    this.#complain("");
    try {
      const result = await (await post("v1/analyze", this.file, this.signal)).json();
      await drawPhoto(this.#part("canvas"), this.file, result.image, this.signal);
      this.result = result;
    } catch (problem) {
      this.#part(".outcome").textContent = "";
      const passing = !problem.status || problem.status === 408 || problem.status >= 500;
      this.#complain(problem.message, passing && "Try again", () => this.onRetry(this));
      this.#moveTo("failed");
      return;
    }
    this.#showFaces();
    this.#showTurns();
    this.#part(".download").hidden = false;
    if (this.result.verdict === "undecided") {
      this.#part(".frame").dataset.turn = 0;
      this.#part(".outcome").textContent = DOUBTS[this.result.reason];
      this.#moveTo("doubtful");
    } else {
      this.#settle(this.result.rotate_clockwise);
    }
  }

  /** The file at the turn shown, or null with the reason on the card. */
  async corrected() {
    if (this.turn === 0) return this.file;
    try {
      const route = `v1/fix?rotate_clockwise=${this.turn}&mode=${this.#mode}`;
      const photo = await (await post(route, this.file, this.signal)).blob();
      this.#complain("");
      return photo;
    } catch (problem) {
      const lossy = problem.code === "cannot_correct" && this.#mode === "lossless";
      this.#complain(problem.message, lossy && "Re-encode and download", () => {
        this.#mode = "pixels";
        this.#download();
      });
      return null;
    }
  }

  async #download() {
    const photo = await this.corrected();
    if (photo) save(photo, this.file.name);
  }

  #settle(turn) {
    this.#moveTo("settled");
    const frame = this.#part(".frame");
    frame.getBoundingClientRect(); // Lays the photo out as it was, so that the turn is animated.
    frame.style.setProperty("--turn", `${turn === 270 ? -90 : turn}deg`);
    this.turn = frame.dataset.turn = turn;
    this.element.querySelectorAll(".turn").forEach((button, index) => {
      button.ariaPressed = TURNS[index] === turn;
    });
    const count = this.result.faces.length;
    const faces = count ? ` · ${count} ${count === 1 ? "face" : "faces"}` : "";
    const chosen = turn !== this.result.rotate_clockwise;
    const action = turn ? `Turned ${turn}°` : chosen ? "Kept" : "Already upright";
    this.#part(".outcome").textContent = action + (chosen ? " by you" : "") + faces;
  }

  #showFaces() {
    const { width, height } = this.result.image;
    const frame = this.#part(".frame");
    frame.style.width = share(width / Math.max(width, height));
    frame.style.height = share(height / Math.max(width, height));
    for (const { box, probability } of this.result.faces) {
      const face = frame.appendChild(document.createElement("div"));
      face.className = "face";
      face.appendChild(document.createElement("span")).textContent = percent(probability);
      Object.assign(face.style, {
        left: share(box.x / width),
        top: share(box.y / height),
        width: share(box.width / width),
        height: share(box.height / height),
      });
    }
  }

  #showTurns() {
    for (const turn of TURNS) {
      const probability = this.result.probabilities[turn];
      const button = this.#part(".turns").appendChild(fromTemplate("turn"));
      draw(button.querySelector("canvas"), this.#part("canvas"), 160, turn);
      button.querySelector(".degrees").textContent = `${turn}°`;
      button.querySelector("b").textContent = percent(probability);
      button.style.setProperty("--share", share(probability));
      button.ariaLabel = `Turn ${turn}° clockwise, probability ${percent(probability)}`;
      button.ariaPressed = false;
      button.onclick = () => {
        // The keyboard goes on to the next doubtful photo, as this one leaves the group.
        const next = this.group === "doubtful" && this.element.nextElementSibling?.querySelector(".turn");
        this.#settle(turn);
        (next || button).focus();
      };
    }
  }

  #complain(message, remedy, onRemedy) {
    this.#part(".problem").textContent = message;
    Object.assign(this.#part(".remedy"), { hidden: !remedy, textContent: remedy || "", onclick: onRemedy });
  }

  #moveTo(group) {
    this.group = group;
    this.onChange(this);
  }

  #part(selector) {
    return this.element.querySelector(selector);
  }
}
