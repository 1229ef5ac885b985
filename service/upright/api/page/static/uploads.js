// The source at `/`: files that the user adds, which the service judges a few at a time.

import { ask, byId, notify } from "./dom.js";
import { Downloads } from "./downloads.js";
import { listenForFiles, surelyPhoto } from "./intake.js";
import { remembered } from "./remembered.js";
import { Upload } from "./upload.js";
import { counted, listed } from "./words.js";
import { crc32 } from "./zip.js";

const CONCURRENT_UPLOADS = 3;

export class Uploads {
  #album;
  #downloads;
  #uploads = new Map();
  #queue = [];
  #running = 0;
  /** Files are read in the order in which they came. */
  #reading = Promise.resolve();
  #generation = 0;
  #leftOut = { skipped: [], repeated: [] };

  constructor(album) {
    this.#album = album;
    this.#downloads = new Downloads(album, () => [...this.#uploads.values()]);
  }

  start({ viewer, grid }) {
    listenForFiles((files, skipped) => this.#add(files, skipped));
    byId("clear").onclick = () => this.#clear().then(() => this.#album.photos.length || grid.show("all"));
    byId("download-all").onclick = () => this.#downloads.all(() => viewer.open(null, "doubtful"));
    byId("finish-download").onclick = () => {
      viewer.close();
      byId("download-all").focus();
      byId("download-all").click();
    };
    if (remembered.any()) notify("Your choices are kept in this tab, but the photos are not. Add them again to carry on.");
  }

  get hasUnsavedWork() {
    return [...this.#uploads.values()].some((upload) => upload.chosen && upload.downloaded !== upload.fixQuery);
  }

  picture(photo, side) {
    return photo.upload.picture(photo.page, side);
  }

  saveChoice({ id, choice }) {
    remembered.set(id, choice);
  }

  download(photo) {
    return this.#downloads.one(photo.upload);
  }

  remove({ upload }) {
    upload.abandon();
    this.#uploads.delete(upload.key);
    this.#album.remove(upload.photos);
  }

  #add(files, skipped) {
    const [album, generation] = [this.#album, this.#generation];
    this.#leftOut = { skipped, repeated: [] };
    this.#reportLeftOut();
    album.expected += files.length;
    album.changed();
    this.#reading = this.#reading.then(async () => {
      for (const { file, path } of files) {
        const crcs = await Promise.all([file, new Blob([file.name])].map(crc32)).catch(() => null);
        if (generation !== this.#generation) return;
        album.expected--;
        this.#admit(file, path, crcs);
        album.changed();
      }
    });
  }

  /** Files with the same name and content are duplicates. A file that cannot be read fails when it is sent. */
  #admit(file, path, crcs) {
    const key = crcs ? `${file.size} ${crcs}` : path;
    if (this.#uploads.has(key)) return this.#reportLeftOut("repeated", path);
    const upload = new Upload(file, path, key, crcs?.[0]);
    this.#uploads.set(key, upload);
    this.#album.photos.push(...upload.photos);
    this.#enqueue(upload);
  }

  async #enqueue(upload) {
    Object.assign(upload.photos[0], { state: "waiting", problem: null });
    this.#album.changed();
    this.#queue.push(upload);
    if (this.#running === CONCURRENT_UPLOADS) return;
    this.#running++;
    while (this.#queue.length) await this.#judge(this.#queue.shift());
    this.#running--;
  }

  async #judge(upload) {
    const [first] = upload.photos;
    const problem = await upload.judge().catch((problem) => problem);
    if (upload.abandoned) return;
    if (!problem) {
      const { photos } = this.#album;
      photos.splice(photos.indexOf(first), 1, ...upload.photos);
      for (const photo of upload.photos) photo.choice = remembered.get(photo.id);
    } else if (problem.code === "unsupported_format" && !surelyPhoto(upload.file.name)) {
      this.remove(first);
      this.#reportLeftOut("skipped", upload.path);
    } else {
      const remedy = problem.retryable ? { label: "Try all again", act: () => this.#retry() } : null;
      Object.assign(first, { state: "failed", problem: { message: problem.message, remedy } });
    }
    this.#album.changed();
  }

  #retry() {
    const failed = this.#album.photos.filter((photo) => photo.state === "failed" && photo.problem.remedy);
    for (const { upload } of failed) this.#enqueue(upload);
  }

  #reportLeftOut(kind, path) {
    this.#leftOut[kind]?.push(path);
    const { skipped, repeated } = this.#leftOut;
    const lines = [
      skipped.length && `Skipped ${counted(skipped.length, "other file")}: ${listed(skipped)}.`,
      repeated.length && `Already here: ${listed(repeated)}.`,
    ];
    notify(lines.filter(Boolean).join(" "));
  }

  async #clear() {
    const question = "You have made choices that are not downloaded yet. Clearing the page forgets them.";
    if (this.hasUnsavedWork && (await ask(question, "Clear anyway", "Keep them")) !== "yes") return;
    for (const upload of this.#uploads.values()) upload.abandon();
    this.#uploads.clear();
    this.#generation++;
    this.#downloads.cancel();
    remembered.clear();
    this.#album.expected = 0;
    this.#album.remove(this.#album.photos);
    notify("");
    byId("choose").focus();
  }
}
