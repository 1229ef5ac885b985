// Edits the outlines of one scan, by pointer and by keyboard.

import { byId, setText } from "../page/dom.js";
import { Drawing } from "./drawing.js";
import { bearing, between, centre, clamp, distanceOutside, length, minus, moved, normal, plus, rotated, times, topSide, withSidesMoved } from "./geometry.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ROTATION_KEYS = { "[": -1, "]": 1, "{": -1, "}": 1 };
/** A key moves by this share of the scan's longer side, or rotates by so many degrees. Shift multiplies both. */
const [KEY_STEP, KEY_DEGREES, WITH_SHIFT] = [0.001, 0.2, 10];
/** The shortest side of an outline, as a share of the scan's longer side. */
const SMALLEST = 0.02;
/** Screen pixels that a pointer travels before a click becomes a drag. */
const SLACK = 4;

export class Editor {
  #drawing = new Drawing();
  #table = byId("table");
  #scan = null;
  #selected = -1;
  /** While a pointer is down: where it started, what it holds, and the outlines as it has made them. */
  #drag = null;
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
    const table = this.#table;
    table.onpointerdown = (event) => this.#press(event);
    table.onpointermove = (event) => event.pointerId === this.#drag?.pointerId && this.#follow(event);
    table.onpointerup = (event) => event.pointerId === this.#drag?.pointerId && this.#release();
    table.onpointercancel = () => this.#cancelDrag();
    // A quick drag would otherwise end in a fling, during which the browser swallows a tap.
    table.addEventListener("touchmove", (event) => this.#drag && event.preventDefault(), { passive: false });
    table.addEventListener("focusin", ({ target }) => {
      const index = this.#drawing.polygons.indexOf(target);
      if (index >= 0) this.#selected = index;
      this.draw();
    });
    table.addEventListener("focusout", () => requestAnimationFrame(() => this.draw()));
    addEventListener("keydown", (event) => this.#key(event) && event.preventDefault());
    new ResizeObserver(() => this.draw()).observe(table);

    byId("add").onclick = () => this.#add();
    byId("remove").onclick = () => this.#outline && this.#commit(this.#outlines.toSpliced(this.#selected, 1), -1);
    byId("whole").onclick = () => this.#commit([between([0, 0], this.#size)], -1);
    byId("undo").onclick = () => this.#undo();
    for (const button of document.querySelectorAll("[data-by]")) button.onclick = () => this.#rotate(Number(button.dataset.by));
  }

  open(scan) {
    [this.#scan, this.#selected, this.#drag] = [scan, -1, null];
  }

  showPicture(url) {
    this.#drawing.showPicture(url, this.#size);
  }

  draw() {
    const scan = this.#scan;
    if (!scan) return;
    if (scan.isQueued) this.#selected = -1; // The server puts the outlines in reading order.
    const outlines = this.#drag?.outlines ?? this.#outlines;
    const labels = scan.isWritten && !this.#drag?.outlines ? scan.view.files.map((name) => `✓ ${name.match(/(\d+)\.\w+$/)[1]}`) : outlines.map((_, index) => String(index + 1));
    const focused = this.#drawing.handles.find(({ element }) => element.matches(":focus-visible"));
    byId("sheet").hidden = !scan.canBeShown;
    this.#drawing.draw(outlines, labels, this.#selected, this.#drag ? this.#drag.handle : focused);
    for (const button of document.querySelectorAll("#remove, [data-by]")) button.ariaDisabled = !this.#outline;
    for (const id of ["add", "whole"]) byId(id).ariaDisabled = !this.#canEdit;
    byId("undo").ariaDisabled = !scan.canUndo;
  }

  get #outlines() {
    return this.#scan.outlines ?? [];
  }

  get #outline() {
    return this.#outlines[this.#selected];
  }

  /** The outlines that stay when one is added. One around the whole picture gives way. */
  get #prints() {
    return String(this.#outlines) === String(between([0, 0], this.#size)) ? [] : this.#outlines;
  }

  get #size() {
    return [this.#scan.view.width, this.#scan.view.height];
  }

  get #smallest() {
    return SMALLEST * Math.max(...this.#size);
  }

  get #canEdit() {
    return Boolean(this.#scan?.canBeShown) && !this.#scan.isQueued;
  }

  #onScan(point) {
    return point.map((value, axis) => clamp(value, 0, this.#size[axis]));
  }

  /** The outline after `handle`, or without one the whole of it, has moved by `step`. Its centre stays on the scan. */
  #shifted(outline, handle, step) {
    if (handle) return withSidesMoved(outline, handle.sides, step, this.#smallest);
    return moved(outline, minus(this.#onScan(plus(centre(outline), step)), centre(outline)));
  }

  #press(event) {
    if (!event.isPrimary) return this.#cancelDrag(); // A second finger zooms.
    if (event.button || !this.#canEdit) return;
    const start = this.#drawing.pointOf(event);
    const handle = this.#drawing.handles.find(({ element }) => element === event.target);
    if (!handle) this.#selected = this.#outlineAt(start);
    const outline = handle ? this.#outline : this.#prints[this.#selected];
    this.#drag = { pointerId: event.pointerId, start, handle, outline, outlines: null };
    this.#table.setPointerCapture(event.pointerId);
    event.preventDefault();
    (handle?.element ?? this.#drawing.polygons[this.#selected] ?? this.#table).focus({ preventScroll: true, focusVisible: false });
    this.draw();
  }

  /** The smallest one there, so that an outline within another can be reached. */
  #outlineAt(point) {
    const area = (outline) => length(outline, 0) * length(outline, 1);
    const around = this.#outlines.filter((outline) => distanceOutside(outline, point) <= SLACK * this.#drawing.scale);
    return this.#outlines.indexOf(around.sort((a, b) => area(a) - area(b))[0]);
  }

  #follow(event) {
    const drag = this.#drag;
    const { start, handle, outline } = drag;
    const point = this.#drawing.pointOf(event);
    if (!drag.outlines && Math.hypot(...minus(point, start)) < SLACK * this.#drawing.scale) return;
    if (!outline) {
      drag.outlines = [...this.#prints, between(this.#onScan(start), this.#onScan(point))];
    } else if (handle?.kind === "rotation") {
      const pivot = centre(outline);
      drag.outlines = this.#outlines.with(this.#selected, rotated(outline, bearing(pivot, point) - bearing(pivot, start)));
    } else {
      drag.outlines = this.#outlines.with(this.#selected, this.#shifted(outline, handle, minus(this.#onScan(point), this.#onScan(start))));
    }
    this.draw();
  }

  #release() {
    const { outline, outlines } = this.#drag;
    this.#cancelDrag();
    if (!outlines) return;
    if (outline) this.#commit(outlines, this.#selected);
    else if (Math.min(length(outlines.at(-1), 0), length(outlines.at(-1), 1)) >= this.#smallest) this.#commit(outlines, outlines.length - 1);
  }

  #cancelDrag() {
    this.#drag = null;
    this.draw();
  }

  /** Returns whether the key was used. */
  #key(event) {
    const { key, target } = event;
    if (!this.#canEdit || target.closest("dialog") || event.metaKey) return false;
    const factor = event.shiftKey ? WITH_SHIFT : 1;
    if (key === "Escape") {
      if (this.#drag) this.#cancelDrag();
      else this.#select(-1);
    } else if (this.#drag) {
      return false;
    } else if (key in ROTATION_KEYS) {
      this.#rotate(ROTATION_KEYS[key] * factor); // Some keyboards need Alt for these.
    } else if (event.ctrlKey || event.altKey) {
      return false;
    } else if (/^[1-9]$/.test(key) && this.#outlines[key - 1]) {
      this.#select(key - 1);
    } else if (key in ARROWS && this.#outline) {
      this.#nudge(times(ARROWS[key], factor), this.#drawing.handles.find(({ element }) => element === target));
    } else {
      return false;
    }
    return true;
  }

  #nudge([across, down], handle) {
    if (handle?.kind === "rotation") return this.#rotate(across + down);
    const outline = this.#shifted(this.#outline, handle, times([across, down], KEY_STEP * Math.max(...this.#size)));
    this.#commit(this.#outlines.with(this.#selected, outline), this.#selected, `move ${this.#selected} ${handle?.sides}`);
  }

  #rotate(steps) {
    if (!this.#outline) return;
    this.#commit(this.#outlines.with(this.#selected, rotated(this.#outline, steps * KEY_DEGREES)), this.#selected, `rotate ${this.#selected}`);
  }

  /** The new outline goes where there is most room, which is where a missed print lies. */
  #add() {
    const half = times(this.#size, 1 / 8);
    const steps = [4, 3, 5, 2, 6, 1, 7];
    const places = steps.flatMap((row) => steps.map((column) => [column * half[0], row * half[1]]));
    const fromEdge = (point) => Math.min(...point, ...minus(this.#size, point));
    const room = (point) => Math.min(fromEdge(point), ...this.#prints.map((outline) => distanceOutside(outline, point)));
    const place = places.reduce((best, point) => (room(point) > room(best) ? point : best));
    this.#commit([...this.#prints, between(minus(place, half), plus(place, half))], this.#prints.length);
  }

  #undo() {
    if (!this.#scan.canUndo) return;
    const count = this.#outlines.length;
    this.#scan.undo();
    this.#select(count === this.#outlines.length ? this.#selected : -1);
    this.#onChange();
  }

  #commit(outlines, selected, gesture = null) {
    if (!this.#canEdit) return;
    this.#drag = null;
    this.#scan.edit(outlines, gesture);
    if (selected !== this.#selected) this.#select(selected);
    this.#onChange();
    setText(byId("announcement"), this.#outline ? describe(this.#outline) : `Outlines: ${outlines.length}`);
  }

  #select(index) {
    this.#selected = index;
    this.draw();
    (this.#drawing.polygons[index] ?? this.#table).focus({ preventScroll: true });
  }
}

function describe(outline) {
  const top = topSide(outline);
  const [x, y, width, height] = [...centre(outline), length(outline, top), length(outline, top + 1)].map(Math.round);
  return `${width} by ${height} pixels, centred at ${x}, ${y}, leaning ${bearing([0, 0], normal(outline, top)).toFixed(1)} degrees`;
}
