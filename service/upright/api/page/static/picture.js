// Shows a photo at a turn, with its faces.
//
// The server draws every picture. Browsers disagree with it, and with each other, on which
// orientation tags count, so their own decoding would show some photos at another turn.

import { fromTemplate } from "./dom.js";
import { percent } from "./words.js";

export const [SMALL, LARGE] = [640, 1600];
const KEPT = 200;
const GLANCE_MS = 200;
const share = (fraction) => `${fraction * 100}%`;

/** The pictures last used, in memory only. */
export class Pictures {
  #source;
  #urls = new Map();

  constructor(source) {
    this.#source = source;
  }

  url(photo, side) {
    const key = `${photo.id} ${side}`;
    const url = this.#urls.get(key) ?? this.#source.picture(photo, side).then(URL.createObjectURL);
    url.catch(() => this.#urls.delete(key));
    this.#urls.delete(key);
    this.#urls.set(key, url);
    if (this.#urls.size > KEPT) {
      const [[oldest, old]] = this.#urls;
      this.#urls.delete(oldest);
      old.then(URL.revokeObjectURL, () => {});
    }
    return url;
  }
}

export class Picture {
  element = fromTemplate("picture");
  drawn = false;
  #since = 0;
  #angle = 0;

  /** Whether it has shown for long enough that a key or a click can be meant for it. */
  get seen() {
    return this.drawn && performance.now() - this.#since > GLANCE_MS;
  }

  /** It has just come into view. */
  appear() {
    this.#since = performance.now();
  }

  /** `url` is a promise. If it is broken, so is this. */
  async draw(url, answer = null) {
    const image = this.element.querySelector("img");
    const address = await url;
    await new Promise((resolve) => Object.assign(image, { onload: resolve, src: address }));
    this.element.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
    this.element.append(...(answer?.faces ?? []).map((face) => outline(face, answer.image)));
    this.element.hidden = false;
    this.drawn = true;
    this.appear();
  }

  /** By the shorter way round. */
  turnTo(turn) {
    this.#angle += ((((turn - this.#angle) % 360) + 540) % 360) - 180;
    this.element.style.setProperty("--turn", `${this.#angle}deg`);
    this.element.dataset.turn = turn;
  }
}

function outline({ box, probability, landmarks, roll }, { width, height }) {
  const face = fromTemplate("face");
  face.firstElementChild.textContent = percent(probability);
  Object.assign(face.style, {
    left: share(box.x / width),
    top: share(box.y / height),
    width: share(box.width / width),
    height: share(box.height / height),
  });
  if (landmarks) {
    face.title = `Roll ${Math.round(roll)}°`;
    face.append(...Object.values(landmarks).map((point) => landmark(point, box)));
  }
  return face;
}

function landmark({ x, y }, box) {
  const dot = document.createElement("i");
  Object.assign(dot.style, { left: share((x - box.x) / box.width), top: share((y - box.y) / box.height) });
  return dot;
}
