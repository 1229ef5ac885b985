// Downloads of corrected files, singly or all together. Each is as the page shows it when it is saved.

import { pause } from "./connection.js";
import { ask, byId, notify, setText } from "./dom.js";
import { counted } from "./words.js";
import { Archive, crc32, save } from "./zip.js";

export class Downloads {
  #album;
  #uploads;
  #busy = new Set();
  /** While an archive is made: for each upload its `fixQuery`, and the `blob` and `crc` if that worked. */
  #ready = null;

  /** `uploads` is a function that lists them. */
  constructor(album, uploads) {
    [this.#album, this.#uploads] = [album, uploads];
    byId("cancel").onclick = () => this.cancel();
  }

  async one(upload) {
    if (this.#busy.has(upload)) return;
    this.#busy.add(upload);
    let made;
    do made = await this.#make(upload, (share) => this.#note(upload, `Preparing the download… ${Math.round(share * 100)}%`));
    while (made.fixQuery !== upload.fixQuery);
    this.#busy.delete(upload);
    if (!made.blob) return;
    save(made.blob, upload.file.name);
    upload.downloaded = made.fixQuery;
  }

  /** `check` opens the doubtful photos, if the user would rather see to them first. */
  async all(check) {
    if (this.#ready) return;
    const doubtful = this.#album.count("doubtful");
    if (doubtful) {
      const question = `You have not checked ${counted(doubtful, "doubtful photo")}. Unchecked photos are downloaded as they came, without a turn.`;
      const reply = await ask(question, "Download anyway", "Check first");
      if (reply === "no") check();
      if (reply !== "yes") return;
    }
    const ready = (this.#ready = new Map());
    const judged = () => this.#uploads().filter((upload) => upload.photos[0].judged);
    // The page may change meanwhile, so this goes on until nothing is missing or out of date.
    while (this.#ready === ready) {
      const stale = judged().filter((upload) => ready.get(upload)?.fixQuery !== upload.fixQuery);
      const [done, left] = [judged().length - stale.length, stale.length + this.#album.count("waiting")];
      if (!left) return this.#finish(ready);
      const onProgress = (share) => this.#ready === ready && showProgress(done + share, done + left);
      onProgress(0);
      if (stale.length) ready.set(stale[0], await this.#make(stale[0], onProgress));
      else await pause(0.2);
    }
  }

  cancel() {
    this.#ready = null;
    byId("archiving").hidden = true;
  }

  #finish(ready) {
    const archive = new Archive();
    const included = this.#uploads().filter((upload) => ready.get(upload)?.blob);
    for (const upload of included) {
      const { blob, crc, fixQuery } = ready.get(upload);
      archive.add(blob, crc, upload.path, upload.file.lastModified);
      upload.downloaded = fixQuery;
    }
    archive.flush();
    this.cancel();
    const [missing, doubtful] = [this.#uploads().length - included.length, this.#album.count("doubtful")];
    const lines = [
      `Downloaded ${counted(included.length, "file")}.`,
      doubtful && `${counted(doubtful, "doubtful photo")} went in without a turn.`,
      missing && `The download lacks ${counted(missing, "file")}: see Problems.`,
    ];
    notify(lines.filter(Boolean).join(" "), { error: missing > 0 });
  }

  /** On failure there is no `blob`, and the card says why. */
  async #make(upload, onProgress) {
    const { fixQuery, photos } = upload;
    onProgress(0);
    try {
      const { blob, note } = await upload.corrected(onProgress);
      photos[0].problem = null;
      this.#note(upload, note);
      return { fixQuery, blob, crc: blob === upload.file ? upload.crc : await crc32(blob) };
    } catch (problem) {
      photos[0].problem = { message: problem.message, remedy: this.#remedy(upload, problem) };
      this.#note(upload, "");
      return { fixQuery };
    }
  }

  #remedy(upload, { code, detail }) {
    const offer = (label, consent) => ({ label, act: () => this.one(Object.assign(upload, { consent })) });
    if (code !== "cannot_correct" || upload.consent === "re-encode") return null;
    if (detail.includes("mode=pixels")) return offer("Re-encode and download", "re-encode");
    return upload.chosen || upload.consent ? null : offer("Turn it anyway", "turn");
  }

  #note(upload, note) {
    for (const photo of upload.photos) photo.note = note;
    this.#album.changed();
  }
}

function showProgress(done, total) {
  byId("archiving").hidden = false;
  Object.assign(byId("archive-progress"), { max: total, value: done });
  setText(byId("archive-text"), `Preparing ${Math.min(Math.floor(done) + 1, total)} of ${total}`);
}
