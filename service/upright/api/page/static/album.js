// The photos on the page, and the choices made about them. It knows nothing of the document.
//
// A source fills the album, and provides:
//   picture(photo, side)  a promise of the photo, unturned, as a blob
//   keep(photo)           stores `photo.choice`
//   unsafe                whether leaving the page now would lose work

export const TURNS = [0, 90, 180, 270];

/** A photo, or one page of a file that has several. Turns are clockwise, from how it first showed. */
export class Photo {
  /** Without a choice: waiting, doubtful, proposed (sure, but not turned yet), turned, upright or failed. */
  standing = "waiting";
  /** The service's answer. A photo that was settled in an earlier run has none. */
  answer = null;
  /** A person's turn, which outranks the answer. */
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
    return this.choice === null ? this.standing : "chosen";
  }

  get judged() {
    return !["waiting", "failed"].includes(this.standing);
  }

  /** Whether it waits for a person. */
  get open() {
    return ["doubtful", "proposed"].includes(this.group);
  }

  /** The turn that its file gets. */
  get turn() {
    return this.open ? 0 : this.guess;
  }

  get guess() {
    const odds = this.answer?.probabilities ?? {};
    return this.choice ?? TURNS.reduce((best, turn) => (odds[turn] > odds[best] ? turn : best));
  }
}

export class Album {
  photos = [];
  /** Photos on their way that are not in `photos` yet. */
  expected = 0;
  source = null;
  #history = [];
  #watchers = [];
  #due = false;

  /** `watcher` is called after any change, at most once a frame. */
  watch(watcher) {
    this.#watchers.push(watcher);
  }

  changed() {
    if (this.#due) return;
    this.#due = true;
    requestAnimationFrame(() => {
      this.#due = false;
      for (const watcher of this.#watchers) watcher();
    });
  }

  count(group) {
    const present = this.photos.reduce((sum, photo) => sum + (photo.group === group), 0);
    return group === "waiting" ? present + this.expected : present;
  }

  /** Takes [photo, turn] pairs, as one step for `undo`. */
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
      this.source.keep(photo);
    }
    this.changed();
  }
}
