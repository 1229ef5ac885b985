// The scans: what the server says of each, and the edits that have not been written yet.

import { pause } from "../page/connection.js";
import { notify } from "../page/dom.js";
import { requestJson } from "../page/service.js";

const byName = new Intl.Collator("en", { numeric: true }).compare;

export class ListedScan {
  /** The edited outlines, or null while they are the server's. */
  draft = null;
  isQueued = false;
  wasSeen = false;
  #history = [];
  #lastGesture = null;

  constructor(view) {
    this.view = view;
    /** Its place in the list is settled once, so that writing a scan moves nothing. */
    this.rank = [view.doubtful, view.problem, !view.outlines?.length && !view.checked, !view.files, true].findIndex(Boolean);
  }

  /** Null if no prints were found, which leaves the picture whole unless it is blank. */
  get outlines() {
    return this.draft ?? this.view.outlines;
  }

  get canBeShown() {
    return this.view.width > 0;
  }

  /** Whether the files on disk are those of the outlines that are shown. */
  get isWritten() {
    return Boolean(this.view.files) && !this.draft;
  }

  get isInDoubt() {
    return this.view.doubtful && !this.draft;
  }

  get needsWriting() {
    return this.canBeShown && !this.isQueued && !this.isWritten;
  }

  get canUndo() {
    return this.#history.length > 0 && !this.isQueued;
  }

  /** If the file has been replaced, the edits were made on another picture. */
  update(view) {
    if (view.revision !== this.view.revision) [this.draft, this.#history, this.#lastGesture, this.wasSeen] = [null, [], null, false];
    this.view = view;
  }

  /** Edits that follow each other with the same `gesture` are undone together. */
  edit(outlines, gesture = null) {
    if (gesture === null || gesture !== this.#lastGesture) this.#history.push(this.outlines);
    this.#lastGesture = gesture;
    this.#propose(outlines);
  }

  undo() {
    this.#lastGesture = null;
    this.#propose(this.#history.pop());
  }

  /** After a write, undo leads back to earlier outlines, which can be written in their turn. */
  wasWritten() {
    [this.draft, this.#lastGesture] = [null, null];
    this.#history = this.#history.filter(Boolean);
  }

  #propose(outlines) {
    this.draft = JSON.stringify(outlines) === JSON.stringify(this.view.outlines) ? null : outlines;
  }
}

export class Scans {
  /** Those in doubt come first. */
  all = [];
  isSearching = true;
  onChange = () => {};
  #byId = new Map();
  #queue = [];

  /** The scans whose outlines would be lost with the page. */
  get unsaved() {
    return this.all.filter((scan) => scan.draft || scan.isQueued);
  }

  /** Polls for changes, for as long as the page is open. */
  async poll() {
    for (let since = 0; ; await pause(this.isSearching ? 0.3 : 1)) {
      const changes = await requestJson("GET", `scans?since=${since}`).catch(() => null);
      if (!changes || (!changes.scans.length && changes.searching === this.isSearching)) continue;
      for (const view of changes.scans) this.#merge(view);
      this.all.sort((a, b) => a.rank - b.rank || byName(a.view.name, b.view.name));
      [since, this.isSearching] = [changes.next, changes.searching];
      this.onChange();
    }
  }

  /** Queues the scan to be written. `checked` says that a person has looked at its outlines. */
  async write(scan, checked) {
    scan.isQueued = true;
    const length = this.#queue.push([scan, checked || Boolean(scan.draft), scan.view.revision]);
    if (length > 1) return;
    while (this.#queue.length) {
      await this.#send(...this.#queue[0]);
      this.#queue.shift();
      this.onChange();
    }
  }

  async #send(scan, checked, revision) {
    const body = new Blob([JSON.stringify({ revision, outlines: checked ? scan.outlines : null, checked })], { type: "application/json" });
    const failed = (error) => ({ ...scan.view, problem: { detail: error.message } });
    const view = await requestJson("PUT", `scans/${scan.view.id}/prints`, { body }).catch(failed);
    this.#merge(view);
    scan.isQueued = false;
    if (view.problem) notify(`${view.name} was not written: ${view.problem.detail}`, { error: true });
    else scan.wasWritten();
  }

  #merge(view) {
    const scan = this.#byId.get(view.id);
    if (!scan) this.all.push(this.#byId.set(view.id, new ListedScan(view)).get(view.id));
    else if (view.version >= scan.view.version) scan.update(view);
  }
}
