// The source under `upright review`: the user's own files. The server judges them, and writes each choice.
//
// The page shows what the server says is on disk, apart from the choices that are still on their way there.

import { AlbumPhoto } from "./album.js";
import { connection, pause } from "./connection.js";
import { byId, notify, setText } from "./dom.js";
import { same } from "./orientation.js";
import { request, requestJson } from "./service.js";
import { counted, listed } from "./words.js";

export class Folder {
  #album;
  #photos = new Map();
  /** By photo: the server's `latest` item, and the choice on disk that this tab knows of, as `known`. */
  #disk = new WeakMap();
  /** The photos whose choices are still to be sent, and those whose choices are being written. */
  #unsent = new Set();
  #sending = [];
  /** The titles of the photos whose last choice could not be saved. */
  #refused = new Set();
  /** False while the page catches up with what happened before it opened. */
  #live = false;

  constructor(album) {
    this.#album = album;
    album.expected = 1; // Until the server says how many.
  }

  start({ viewer, grid }) {
    connection.onChange = () => {
      const lost = this.#unsavedCount + this.#refused.size;
      const fate = lost ? `${counted(lost, "choice")} may not be saved; all others are.` : "All your choices are saved.";
      connection.downText = `upright review has stopped. ${fate} Run it again to carry on.`;
      for (const id of ["overview", "viewer"]) byId(id).inert = connection.state === "down";
      this.#album.changed();
    };
    this.#album.watch(() => this.#showSaved());
    grid.show("doubtful");
    viewer.open(null, "doubtful");
    this.#poll();
  }

  get hasUnsavedWork() {
    return this.#unsavedCount > 0 && connection.state !== "down";
  }

  async picture(photo, side) {
    return (await request("GET", `photos/${photo.id}/picture?side=${side}`)).response;
  }

  async saveChoice(photo) {
    const idle = !this.#unsavedCount;
    this.#unsent.add(photo);
    if (!idle) return;
    await null; // The rest of a screenful joins this request, so a document is written once.
    while (this.#unsent.size) await this.#send();
  }

  get #unsavedCount() {
    return new Set([...this.#unsent, ...this.#sending]).size;
  }

  #showSaved() {
    const failed = this.#refused.size + (connection.state === "down" ? this.#unsavedCount : 0);
    const text = this.hasUnsavedWork ? "Saving…" : failed ? `${failed} not saved` : this.#album.canUndo ? "Saved" : "";
    for (const element of document.querySelectorAll(".saved")) {
      setText(element, text);
      element.classList.toggle("problem", failed > 0);
    }
  }

  async #send() {
    const photos = (this.#sending = [...this.#unsent]);
    this.#unsent.clear();
    const choices = photos.map((photo) => ({ id: photo.id, choice: photo.choice, replaces: this.#disk.get(photo).known }));
    const body = new Blob([JSON.stringify(choices)], { type: "application/json" });
    const { photos: items, refusals } = await requestJson("PUT", "choices", { body }).catch(({ message }) => ({
      photos: [],
      refusals: Object.fromEntries(photos.map(({ id }) => [id, message])),
    }));
    this.#sending = [];
    const refused = photos.filter(({ id }) => id in refusals);
    for (const photo of photos) this.#refused[photo.id in refusals ? "add" : "delete"](photo.title);
    // A further choice that was made meanwhile rests on the refused one, and goes with it.
    for (const photo of refused) this.#unsent.delete(photo);
    for (const item of items) this.#disk.get(this.#photos.get(item.id)).known = item.choice;
    this.#album.forget((photo) => refused.includes(photo));
    this.#merge([...items, ...photos.map((photo) => this.#disk.get(photo).latest)]);
    if (refused.length) notify(`Your choice for ${listed(refused.map(({ title }) => title))} was not saved: ${refusals[refused[0].id]}`, { error: true });
  }

  /** Polls for changes, for as long as the page is open. */
  async #poll() {
    for (let since = 0; ; ) {
      const changes = await requestJson("GET", `photos?since=${since}`).catch(() => null);
      if (changes) {
        if (changes.photos.length || this.#album.expected !== changes.waiting) this.#merge(changes.photos);
        [since, this.#album.expected] = [changes.next, changes.waiting];
        this.#live ||= !changes.more;
      }
      if (!changes?.more) await pause(this.#album.expected ? 0.15 : 0.5);
    }
  }

  #merge(items) {
    const changedElsewhere = new Set();
    for (const item of items) {
      const photo = this.#photos.get(item.id) ?? this.#add(item);
      const disk = this.#disk.get(photo);
      if (item.version > disk.latest.version) disk.latest = item;
      if (photo.state === "gone" || this.#unsent.has(photo) || this.#sending.includes(photo)) continue;
      const { latest } = disk;
      if (latest.state === "gone" || !same(latest.choice, disk.known)) changedElsewhere.add(photo);
      disk.known = latest.choice;
      Object.assign(photo, latest, { problem: latest.problem && { message: latest.problem.detail } });
    }
    this.#album.changed();
    if (!changedElsewhere.size) return;
    this.#album.forget((photo) => changedElsewhere.has(photo));
    this.#album.remove([...changedElsewhere].filter(({ state }) => state === "gone"));
    const titles = [...changedElsewhere].map(({ title }) => title).filter((title) => !this.#refused.has(title));
    if (this.#live && titles.length) notify(`Changed in another tab or program: ${listed(titles)}. The page shows what is on disk now.`);
  }

  #add(item) {
    const photo = new AlbumPhoto();
    this.#photos.set(item.id, photo);
    this.#disk.set(photo, { latest: item, known: item.choice });
    this.#album.photos.push(photo);
    return photo;
  }
}
