// Downloads of corrected files, singly or all together. Each is as the page shows it when it is saved.

import { pause } from "./connection.js";
import { ask, byId, notify, setText } from "./dom.js";
import { counted } from "./words.js";
import { Archive, crc32, save } from "./zip.js";

export class Downloads {
  #album;
  #uploads;
  #viewer;
  #busy = new Set();
  /** While an archive is made: for each upload its `fixQuery`, and the `blob` and `crc` if that worked. */
  #ready = null;

  /** `uploads` is a function that lists them. */
  constructor(album, uploads, viewer) {
    [this.#album, this.#uploads, this.#viewer] = [album, uploads, viewer];
    byId("cancel").onclick = () => this.cancel();
  }

  /** Downloads the file that holds `photo`. */
  async one(photo) {
    const { upload } = photo;
    if (this.#busy.has(upload)) return;
    if (photo.pages > 1 && !upload.consent && !(await this.#confirmUnchecked(upload.photos, "page"))) return;
    this.#busy.add(upload);
    let made;
    do made = await this.#make(upload, (share) => this.#note(upload, `Preparing the download… ${Math.round(share * 100)}%`), photo);
    while (made.fixQuery !== upload.fixQuery);
    this.#busy.delete(upload);
    if (!made.blob) return;
    save(made.blob, upload.file.name);
    upload.downloaded = made.fixQuery;
  }

  async all() {
    if (this.#ready || !(await this.#confirmUnchecked(this.#album.photos, "photo"))) return;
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

  /** Whether to go on although some of `photos` are doubtful. The user may check them instead. */
  async #confirmUnchecked(photos, noun) {
    const doubtful = photos.filter((photo) => photo.group === "doubtful");
    if (!doubtful.length) return true;
    const question = `You have not checked ${counted(doubtful.length, `doubtful ${noun}`)}. Unchecked ${noun}s are downloaded as they came, not turned.`;
    const reply = await ask(question, "Download anyway", "Check first");
    if (reply === "no") this.#viewer.open(doubtful[0]);
    return reply === "yes";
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
      doubtful && `${counted(doubtful, "doubtful photo")} went in unturned.`,
      missing && `The download lacks ${counted(missing, "file")}: see Problems.`,
    ];
    notify(lines.filter(Boolean).join(" "), { error: missing > 0 });
  }

  /** On failure there is no `blob`, and the card of `photo` says why. */
  async #make(upload, onProgress, photo = upload.photos[0]) {
    const { fixQuery } = upload;
    onProgress(0);
    try {
      const { blob, note } = await upload.corrected(onProgress);
      photo.problem = null;
      this.#note(upload, note);
      return { fixQuery, blob, crc: blob === upload.file ? upload.crc : await crc32(blob) };
    } catch (problem) {
      if (problem.name !== "AbortError") photo.problem = { message: problem.message, remedy: this.#remedy(photo, problem) };
      this.#note(upload, "");
      return { fixQuery };
    }
  }

  /** A remedy is offered only if the refusal names the option that overrides it. */
  #remedy(photo, { code, detail }) {
    const { upload } = photo;
    const offer = (label, consent) => ({
      label,
      act: () => {
        upload.consent = consent;
        this.one(photo);
      },
    });
    if (code !== "cannot_correct" || upload.consent === "re-encode") return null;
    if (detail.includes("mode=pixels")) return offer("Re-encode and download", "re-encode");
    return detail.includes("rotate_clockwise") && !upload.chosen && !upload.consent ? offer("Turn it anyway", "turn") : null;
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
