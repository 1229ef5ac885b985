// The photos on the page, and the choices made about them. This module does not touch the DOM.
//
// A source fills the album, and provides:
//   picture(photo, side)  a promise of the photo, not rotated, as a blob
//   saveChoice(photo)     stores `photo.choice`
//   hasUnsavedWork        whether leaving the page now would lose work

import { ROTATIONS, rotation } from "./orientation.js";

/** A photo, or one page of a file that has several. Orientations are relative to how it was first displayed. */
export class AlbumPhoto {
  /**
   * The state apart from any choice: waiting, doubtful, proposed (confident, but not rotated yet),
   * turned, upright, blank, held (left alone, for the reason in `note`), scan (of prints that have no
   * rotation in common) or failed.
   */
  state = "waiting";
  /** The service's answer. A photo that was settled in an earlier run has none. */
  answer = null;
  /** The orientation that a person chose. It overrides the answer. */
  choice = null;
  /** The orientation that an earlier run applied. The picture already shows it. */
  earlier = null;
  /** What went wrong: a `message`, and perhaps a `remedy` with its `label` and `act`. */
  problem = null;
  note = "";
  page = 1;
  pages = 1;
  mirrorable = false;
  /** Within a group, photos with a higher priority come first. */
  priority = 0;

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

  get prints() {
    return this.answer?.prints ?? [];
  }

  /** The orientation that is applied to its file. */
  get applied() {
    return this.pending ? rotation(0) : this.best;
  }

  /** The person's choice, or else the most probable rotation. Photos that are left alone stay as they are. */
  get best() {
    const probabilities = (!["blank", "held", "scan"].includes(this.state) && this.answer?.probabilities) || {};
    return this.choice ?? rotation(ROTATIONS.reduce((best, degrees) => (probabilities[degrees] > probabilities[best] ? degrees : best)));
  }
}

export const byPriority = (photos) => photos.toSorted((one, other) => other.priority - one.priority);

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

  /** Takes [photo, orientation] pairs, as one step for `undo`. */
  choose(pairs) {
    this.record(pairs.map(([photo]) => ({ photo, revert: this.#setChoice.bind(this, photo, photo.choice) })));
    for (const [photo, choice] of pairs) this.#setChoice(photo, choice);
  }

  /** Adds a step for `undo`: a list of changes, each with its `photo` and a function to `revert` it. */
  record(step) {
    this.#history.push(step);
    this.changed();
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  /** Takes back the last step, and returns its first photo. */
  undo() {
    const step = this.#history.pop() ?? [];
    for (const { revert } of step) revert();
    this.changed();
    return step[0]?.photo;
  }

  /** Drops the changes to the photos that `matches` accepts from the history. */
  forget(matches) {
    this.#history = this.#history.map((step) => step.filter(({ photo }) => !matches(photo))).filter((step) => step.length);
    this.changed();
  }

  remove(photos) {
    const gone = new Set(photos);
    this.photos = this.photos.filter((photo) => !gone.has(photo));
    this.changed();
  }

  #setChoice(photo, choice) {
    Object.assign(photo, { choice, problem: null, note: "" });
    this.source.saveChoice(photo);
  }
}
