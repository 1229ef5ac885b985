// Shows a photo in an orientation, with the outlines of its faces and prints.
//
// The server draws every picture. Browsers disagree with it, and with each other, on which
// orientation tags count, so their own decoding would show some photos at another rotation.

import { fromTemplate } from "./dom.js";
import { percent } from "./words.js";

export const [SMALL, LARGE] = [640, 1600];
const CACHE_SIZE = 200;
const MIN_DISPLAY_MS = 200;
const cssPercent = (fraction) => `${fraction * 100}%`;

/** A least-recently-used cache of pictures, in memory only. */
export class PictureCache {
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
    if (this.#urls.size > CACHE_SIZE) {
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

  /** Whether it has been displayed for long enough that a key or a click can be meant for it. */
  get seen() {
    return this.drawn && performance.now() - this.#since > MIN_DISPLAY_MS;
  }

  markShown() {
    this.#since = performance.now();
  }

  /** `url` is a promise, and its rejection is passed on. */
  async draw(url, answer = null) {
    const image = this.element.querySelector("img");
    const address = await url;
    await new Promise((resolve) => Object.assign(image, { onload: resolve, src: address }));
    this.element.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
    this.element.append(...(answer?.faces ?? []).map((face) => faceOutline(face, answer.image)));
    if (answer?.prints) this.element.append(printOutlines(answer));
    this.element.hidden = false;
    this.drawn = true;
    this.markShown();
  }

  /** Animates through the smaller angle. */
  orient({ degrees, mirrored }) {
    this.#angle += ((((degrees - this.#angle) % 360) + 540) % 360) - 180;
    this.element.style.setProperty("--rotation", `${this.#angle}deg`);
    Object.assign(this.element.dataset, { degrees, mirrored });
  }
}

function printOutlines({ prints, image }) {
  const svg = fromTemplate("prints");
  svg.setAttribute("viewBox", `0 0 ${image.width} ${image.height}`);
  svg.firstElementChild.setAttribute("d", prints.map(({ corners }) => `M${corners.map(({ x, y }) => `${x} ${y}`)}Z`).join(""));
  return svg;
}

function faceOutline({ box, probability, landmarks, roll }, { width, height }) {
  const face = fromTemplate("face");
  face.firstElementChild.textContent = percent(probability);
  Object.assign(face.style, {
    left: cssPercent(box.x / width),
    top: cssPercent(box.y / height),
    width: cssPercent(box.width / width),
    height: cssPercent(box.height / height),
  });
  if (landmarks) {
    face.title = `Roll ${Math.round(roll)}°`;
    face.append(...Object.values(landmarks).map((point) => landmark(point, box)));
  }
  return face;
}

function landmark({ x, y }, box) {
  const dot = document.createElement("i");
  Object.assign(dot.style, { left: cssPercent((x - box.x) / box.width), top: cssPercent((y - box.y) / box.height) });
  return dot;
}
