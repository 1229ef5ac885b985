// The photos on the page, and the choices made about them. This module does not touch the DOM.
//
// A source fills the album, and provides:
//   picture(photo, side)  a promise of the photo, not rotated, as a blob
//   saveChoice(photo)     stores `photo.choice`
//   hasUnsavedWork        whether leaving the page now would lose work

export const ROTATIONS = [0, 90, 180, 270];

/** A photo, or one page of a file that has several. Rotations are clockwise, from how it was first displayed. */
export class Photo {
  /** The state apart from any choice: waiting, doubtful, proposed (confident, but not rotated yet), turned, upright or failed. */
  state = "waiting";
  /** The service's answer. A photo that was settled in an earlier run has none. */
  answer = null;
  /** The rotation that a person chose, in degrees. It overrides the answer. */
  choice = null;
  /** What went wrong: a `message`, and perhaps a `remedy` with its `label` and `act`. */
  problem = null;
  note = "";
  page = 1;
  pages = 1;

  constructor(fields) {
    Object.assign(this, fields);
  }

  get title() {
    return this.pages > 1 ? `${this.name}, page ${this.page} of ${this.pages}` : this.name;
  }

  get group() {
    return this.choice === null ? this.state : "chosen";
  }

  get judged() {
    return !["waiting", "failed"].includes(this.state);
  }

  /** Whether the photo still needs a person's decision. */
  get pending() {
    return ["doubtful", "proposed"].includes(this.group);
  }

  /** The rotation that is applied to its file. */
  get fileDegrees() {
    return this.pending ? 0 : this.bestDegrees;
  }

  get bestDegrees() {
    const probabilities = this.answer?.probabilities ?? {};
    return this.choice ?? ROTATIONS.reduce((best, degrees) => (probabilities[degrees] > probabilities[best] ? degrees : best));
  }
}

export class Album {
  photos = [];
  /** The number of photos that are announced, but not in `photos` yet. */
  expected = 0;
  source = null;
  #history = [];
  #watchers = [];
  #scheduled = false;

  /** `watcher` is called after any change, at most once a frame. */
  watch(watcher) {
    this.#watchers.push(watcher);
  }

  changed() {
    if (this.#scheduled) return;
    this.#scheduled = true;
    requestAnimationFrame(() => {
      this.#scheduled = false;
      for (const watcher of this.#watchers) watcher();
    });
  }

  count(group) {
    const present = this.photos.reduce((sum, photo) => sum + (photo.group === group), 0);
    return group === "waiting" ? present + this.expected : present;
  }

  /** Takes [photo, degrees] pairs, as one step for `undo`. */
  choose(pairs) {
    this.#history.push(pairs.map(([photo]) => [photo, photo.choice]));
    this.#set(pairs);
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  /** Takes back the last step, and returns its first photo. */
  undo() {
    const step = this.#history.pop() ?? [];
    this.#set(step);
    return step[0]?.[0];
  }

  remove(photos) {
    const gone = new Set(photos);
    this.photos = this.photos.filter((photo) => !gone.has(photo));
    this.#history = this.#history.map((step) => step.filter(([photo]) => !gone.has(photo))).filter((step) => step.length);
    this.changed();
  }

  #set(pairs) {
    for (const [photo, choice] of pairs) {
      Object.assign(photo, { choice, problem: null, note: "" });
      this.source.saveChoice(photo);
    }
    this.changed();
  }
}
