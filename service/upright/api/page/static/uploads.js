// The source at `/`: files that the user adds, which the service judges a few at a time.

import { ask, byId, notify } from "./dom.js";
import { Downloads } from "./downloads.js";
import { listenForFiles, surelyPhoto } from "./intake.js";
import { remembered } from "./remembered.js";
import { Upload } from "./upload.js";
import { counted, listed } from "./words.js";

const CONCURRENT_UPLOADS = 3;

export class Uploads {
  #album;
  #downloads;
  #grid;
  /** The uploads on the page, by key. */
  #uploads = new Map();
  #queue = new Set();
  #running = 0;
  #splitting = new Set();
  /** Files are read in the order in which they came. */
  #reading = Promise.resolve();
  /** Counts how often the page was cleared, so that reading which began earlier can stop. */
  #generation = 0;
  #leftOut = { skipped: [], repeated: [] };

  constructor(album) {
    this.#album = album;
  }

  start({ viewer, grid }) {
    const uploads = () => [...new Set(this.#album.photos.map((photo) => photo.upload))];
    this.#downloads = new Downloads(this.#album, uploads, viewer);
    listenForFiles((files, skipped) => {
      if (files.length && grid.tab !== "all") grid.show("all");
      this.#add(files, skipped);
    });
    byId("clear").onclick = () => this.#clear();
    byId("split-all").onclick = async () => {
      for (const photo of this.#album.photos.filter(({ prints }) => prints.length)) await this.split(photo);
    };
    this.#grid = grid;
    byId("download-all").onclick = () => this.#downloads.all();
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
    return this.#downloads.one(photo);
  }

  async remove({ upload, pages }) {
    const question = `This removes all ${pages} pages of ${upload.path} from the page. A single page cannot be removed.`;
    if (pages === 1 || (await ask(question, "Remove the document", "Keep it")) === "yes") this.#replace(upload, []);
  }

  /** Replaces a scan by its prints, which are then ordinary photos. */
  async split(photo) {
    const { upload } = photo;
    if (this.#splitting.has(upload) || !this.#holds(upload)) return;
    this.#splitting.add(upload);
    Object.assign(photo, { note: "Cutting out the prints…", problem: null });
    this.#album.changed();
    try {
      const prints = await upload.split();
      if (this.#holds(upload)) this.#replace(upload, prints);
      // The prints must not vanish from view with their scan.
      if (this.#grid.tab !== "all") this.#grid.show("all");
    } catch ({ name, message }) {
      if (name !== "AbortError") photo.problem = { message };
    }
    photo.note = "";
    this.#splitting.delete(upload);
    this.#album.changed();
  }

  #add(files, skipped) {
    const [album, generation] = [this.#album, this.#generation];
    this.#leftOut = { skipped, repeated: [] };
    this.#reportLeftOut();
    album.expected += files.length;
    album.changed();
    this.#reading = this.#reading.then(async () => {
      for (const { file, path } of files) {
        const upload = await Upload.read(file, path);
        if (generation !== this.#generation) return;
        album.expected--;
        if (this.#uploads.has(upload.key)) this.#reportLeftOut("repeated", path);
        else album.forget((photo) => photo.upload.key === upload.key);
        this.#insert(upload);
      }
    });
  }

  #holds(upload) {
    return this.#uploads.get(upload.key) === upload;
  }

  /** Puts an upload before the photo `next`, or else at the end. A duplicate is left out. */
  #insert(upload, next) {
    const { photos } = this.#album;
    this.#album.changed();
    if (this.#uploads.has(upload.key)) return;
    this.#uploads.set(upload.key, upload);
    photos.splice(next && photos.includes(next) ? photos.indexOf(next) : photos.length, 0, ...upload.photos);
    if (upload.photos[0].state === "waiting") this.#enqueue(upload);
  }

  #drop(...uploads) {
    for (const upload of uploads.filter((each) => this.#holds(each))) {
      upload.abort();
      this.#queue.delete(upload);
      this.#uploads.delete(upload.key);
    }
    this.#album.remove(uploads.flatMap(({ photos }) => photos));
  }

  /** Replaces an upload by any number of others, as one step for Undo. */
  #replace(upload, others) {
    const { photos } = this.#album;
    const next = photos[photos.indexOf(upload.photos.at(-1)) + 1];
    this.#drop(upload);
    for (const other of others) this.#insert(other, next);
    const revert = () => {
      this.#drop(...others);
      this.#insert(upload, next);
    };
    this.#album.record([{ photo: upload.photos[0], revert }]);
  }

  async #enqueue(upload) {
    Object.assign(upload.photos[0], { state: "waiting", problem: null });
    this.#album.changed();
    this.#queue.add(upload);
    if (this.#running === CONCURRENT_UPLOADS) return;
    this.#running++;
    for (const next of this.#queue) {
      this.#queue.delete(next);
      await this.#judge(next);
    }
    this.#running--;
  }

  async #judge(upload) {
    const [first] = upload.photos;
    const problem = await upload.judge().catch((problem) => problem);
    if (problem?.name === "AbortError" || !this.#holds(upload)) return;
    if (!problem) {
      const { photos } = this.#album;
      photos.splice(photos.indexOf(first), 1, ...upload.photos);
      for (const photo of upload.photos) photo.choice = remembered.get(photo.id);
    } else if (problem.code === "unsupported_format" && !surelyPhoto(upload.file.name)) {
      this.#drop(upload);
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
    this.#drop(...this.#uploads.values());
    this.#generation++;
    this.#downloads.cancel();
    remembered.clear();
    this.#album.expected = 0;
    this.#album.forget(() => true);
    notify("");
  }
}
