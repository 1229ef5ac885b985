// The source under `upright review`: the user's own files. The server judges them, and writes each choice.

import { Photo } from "./album.js";
import { connection, pause } from "./connection.js";
import { byId, notify, setText } from "./dom.js";
import { rotation } from "./orientation.js";
import { request, requestJson } from "./service.js";
import { counted, explain } from "./words.js";

export class Folder {
  #album;
  #photos = new Map();
  /** The photos whose choices are not on disk yet, in order. */
  #unsaved = [];

  constructor(album) {
    this.#album = album;
    album.expected = 1; // Until the server says how many.
  }

  start({ viewer, grid }) {
    connection.onChange = () => {
      const lost = this.#unsaved.length;
      const fate = lost ? `Your last ${counted(lost, "choice")} may not be saved; all earlier ones are.` : "All your choices are saved.";
      connection.downText = `upright review has stopped. ${fate} Run it again to carry on.`;
      for (const id of ["overview", "viewer"]) byId(id).inert = connection.state === "down";
    };
    this.#album.watch(() => {
      for (const element of document.querySelectorAll(".saved")) {
        setText(element, this.hasUnsavedWork ? "Saving…" : this.#album.canUndo ? "Saved" : "");
      }
    });
    grid.show("doubtful");
    viewer.open(null, "doubtful");
    this.#poll();
  }

  get hasUnsavedWork() {
    return this.#unsaved.length > 0 && connection.state !== "down";
  }

  async picture(photo, side) {
    return (await request("GET", `photos/${photo.id}/picture?side=${side}`)).response;
  }

  async saveChoice(photo) {
    if (this.#unsaved.push(photo) > 1) return;
    while (this.#unsaved.length) {
      await this.#save(this.#unsaved[0]);
      this.#album.changed();
    }
  }

  async #save(photo) {
    const body = new Blob([JSON.stringify({ turn: photo.choice?.degrees ?? null })], { type: "application/json" });
    const reply = await requestJson("PUT", `photos/${photo.id}/choice`, { body }).catch((problem) => ({ problem }));
    this.#unsaved.shift();
    this.#merge({ id: photo.id, choice: null, ...reply });
    if (photo.problem) notify(`${photo.title} was not changed. ${photo.problem.message}`, { error: true });
  }

  /** Polls for changes, for as long as the page is open. */
  async #poll() {
    for (let since = 0; ; ) {
      const changes = await requestJson("GET", `photos?since=${since}`).catch(() => null);
      if (changes) {
        for (const entry of changes.photos) this.#merge(entry);
        if (changes.photos.length || this.#album.expected !== changes.waiting) this.#album.changed();
        [since, this.#album.expected] = [changes.next, changes.waiting];
      }
      if (!changes?.more) await pause(this.#album.expected ? 0.3 : 1);
    }
  }

  #merge(entry) {
    let photo = this.#photos.get(entry.id);
    if (!photo) {
      this.#photos.set(entry.id, (photo = new Photo()));
      this.#album.photos.push(photo);
    }
    if (this.#unsaved.includes(photo) || entry.version < photo.version) return;
    Object.assign(photo, entry, { state: entry.standing ?? photo.state, choice: entry.choice === null ? null : rotation(entry.choice), earlier: entry.standing === "turned" ? rotation(0) : null, problem: entry.problem && { message: explain(entry.problem) } });
  }
}
