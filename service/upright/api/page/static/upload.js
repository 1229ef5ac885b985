// One file that the user added: a photo, or a document with a photo for each page.

import { Photo } from "./album.js";
import { setup } from "./dom.js";
import { Problem, request, requestJson, requireReadable } from "./service.js";

const JUDGING = new URLSearchParams({ ...setup.options, faces: true });

export class Upload {
  /** What the user allowed: "turn" a file that `fix` would leave, or "re-encode" it. */
  consent = null;
  /** The `recipe` that was last downloaded. */
  downloaded = null;
  #stop = new AbortController();

  /** `key` tells it from other files, and `crc` is its content's. */
  constructor(file, path, key, crc) {
    Object.assign(this, { file, path, key, crc });
    this.photos = [new Photo({ id: key, name: path, upload: this })];
  }

  get abandoned() {
    return this.#stop.signal.aborted;
  }

  abandon() {
    this.#stop.abort();
  }

  async judge() {
    const result = await requestJson("POST", `v1/analyze?${JUDGING}`, this.#sending());
    this.photos = (result.pages ?? [result]).map((answer, index, { length }) => {
      const standing = answer.rotate_clockwise === null ? "doubtful" : answer.rotate_clockwise ? "turned" : "upright";
      const photo = this.photos[index] ?? new Photo({ id: `${this.key} ${index}`, name: this.path, upload: this });
      return Object.assign(photo, { answer, standing, page: index + 1, pages: length });
    });
  }

  async picture(page, side) {
    return (await request("POST", `v1/preview?page=${page}&side=${side}`, this.#sending())).response;
  }

  get chosen() {
    return this.photos.some((photo) => photo.choice !== null);
  }

  /** The query that makes the file look as it does on the page. Empty if it does so already. */
  get recipe() {
    const turns = this.photos.map((photo) => photo.turn);
    const turned = turns.some(Boolean);
    // An orientation tag may be one that browsers ignore, which a turn of 0 puts right.
    if (!turned && this.photos.every((photo) => photo.answer.image.exif_orientation === 1)) return "";
    // The service does more for a given turn than for its own, so it is given one only by a person.
    if (turned && !this.chosen && !this.consent) return `${JUDGING}`;
    return `rotate_clockwise=${turns}&mode=${this.consent === "re-encode" ? "pixels" : "lossless"}`;
  }

  /** The `blob` that `recipe` asks for, and a `note` of what it lost. */
  async corrected(onProgress) {
    const [recipe, turn] = [this.recipe, this.photos[0].turn];
    await requireReadable(this.file);
    if (!recipe) return { blob: this.file, note: "" };
    const exchange = await request("POST", `v1/fix?${recipe}`, { ...this.#sending(), onProgress });
    const header = (name) => exchange.getResponseHeader(`Upright-${name}`);
    if (Number(header("Rotate-Clockwise")) !== turn) {
      throw new Problem({ code: "cannot_correct", detail: "The service would not turn this photo of its own accord." });
    }
    const dropped = JSON.parse(header("Dropped")) ?? [];
    const losses = [header("Method") === "reencoded" && "Compressed again.", dropped.length && `Dropped: ${dropped.join(", ")}.`];
    return { blob: exchange.response, note: losses.filter(Boolean).join(" ") };
  }

  #sending() {
    return { body: this.file, signal: this.#stop.signal };
  }
}
