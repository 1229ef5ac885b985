// Draws one scan with its outlines, the handles of the selected outline, and a magnifier.

import { byId, fromTemplate, setText } from "../page/dom.js";
import { centre, clamp, middle, normal, pathOf, plus, times, topSide } from "./geometry.js";

const SIDE_NAMES = ["Top side", "Right side", "Bottom side", "Left side"];
const CORNER_NAMES = ["Top left corner", "Top right corner", "Bottom right corner", "Bottom left corner"];
/** How far the rotation handle stands from its side, in screen pixels. */
const ROTATION_REACH = 32;
const MAGNIFICATION = 4;

function handle(kind, index, sides) {
  const element = fromTemplate("handle");
  element.dataset.kind = kind;
  // Moving two sides does what a corner does, so Tab passes the corners by.
  element.tabIndex = kind === "corner" ? -1 : 0;
  byId("handles").append(element);
  return { kind, index, sides, element };
}

export class Drawing {
  /** Each has a `kind`, and the `sides` that it moves. */
  handles = [
    ...[0, 1, 2, 3].map((side) => handle("side", side, [side])),
    ...[0, 1, 2, 3].map((corner) => handle("corner", corner, [(corner + 3) % 4, corner])),
    handle("rotation", 0, []),
  ];
  #size = [1, 1];

  get polygons() {
    return [...byId("polygons").children];
  }

  /** Pixels of the scan for each pixel of the screen. */
  get scale() {
    return this.#size[0] / byId("sheet").getBoundingClientRect().width;
  }

  /** Where a pointer is, in pixels of the scan. */
  pointOf({ clientX, clientY }) {
    const { left, top } = byId("sheet").getBoundingClientRect();
    return times([clientX - left, clientY - top], this.scale);
  }

  showPicture(url, [width, height]) {
    this.#size = [width, height];
    byId("sheet").style.setProperty("--ratio", width / height);
    byId("drawing").setAttribute("viewBox", `0 0 ${width} ${height}`);
    byId("picture").src = url;
    for (const [name, value] of Object.entries({ href: url, width, height })) byId("loupe").querySelector("image").setAttribute(name, value);
  }

  /** `active` is the handle that is being dragged or has the keyboard. */
  draw(outlines, labels, selected, active) {
    byId("holes").setAttribute("d", pathOf(outlines));
    byId("shade").style.visibility = outlines.length ? "" : "hidden";
    const polygons = withChildren(byId("polygons"), outlines.length, () => fromTemplate("polygon").firstElementChild);
    const spans = withChildren(byId("labels"), outlines.length, () => document.createElement("span"));
    outlines.forEach((outline, index) => {
      polygons[index].setAttribute("points", outline.join(" "));
      polygons[index].ariaLabel = `Outline ${index + 1} of ${outlines.length}`;
      polygons[index].ariaCurrent = index === selected;
      setText(spans[index], labels[index]);
      this.#place(spans[index], centre(outline));
    });
    const outline = outlines[selected];
    byId("handles").hidden = !outline;
    byId("loupe").hidden = !outline || !active?.sides.length;
    if (outline) this.#drawHandles(outline, active);
  }

  #drawHandles(outline, active) {
    const top = topSide(outline);
    for (const each of this.handles) {
      const { kind, index, element } = each;
      const point = kind === "rotation" ? this.#rotationPoint(outline, top) : kind === "side" ? middle(outline, index) : outline[index];
      element.ariaLabel = kind === "rotation" ? "Rotation" : (kind === "side" ? SIDE_NAMES : CORNER_NAMES)[(index - top + 4) % 4];
      this.#place(element, point);
      if (each === active) this.#magnify(outline, point);
    }
  }

  /** Above the outline, or inside it where the scan ends. */
  #rotationPoint(outline, top) {
    const at = (reach) => plus(middle(outline, top), times(normal(outline, top), reach * this.scale));
    return at(at(ROTATION_REACH)[1] >= 0 ? ROTATION_REACH : -ROTATION_REACH);
  }

  #magnify(outline, [x, y]) {
    const loupe = byId("loupe");
    const side = (loupe.clientWidth * this.scale) / MAGNIFICATION;
    loupe.classList.toggle("at-right", x < this.#size[0] / 2);
    loupe.firstElementChild.setAttribute("viewBox", `${x - side / 2} ${y - side / 2} ${side} ${side}`);
    loupe.querySelector("polygon").setAttribute("points", outline.join(" "));
  }

  /** A handle beyond the scan's edge is drawn on the edge, where it can be reached. */
  #place(element, point) {
    const [left, top] = point.map((value, axis) => `${clamp((100 * value) / this.#size[axis], 0, 100)}%`);
    Object.assign(element.style, { left, top });
  }
}

/** Keeps the elements that are there, and with them the keyboard focus. */
function withChildren(parent, count, create) {
  while (parent.children.length > count) parent.lastElementChild.remove();
  while (parent.children.length < count) parent.append(create());
  return parent.children;
}
