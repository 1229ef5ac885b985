// An outline is a rectangle: four [x, y] corners, clockwise, in pixels of the scan. Side `i` runs from corner `i` to the next.

export const plus = ([x, y], [dx, dy]) => [x + dx, y + dy];
export const minus = ([x, y], [dx, dy]) => [x - dx, y - dy];
export const times = ([x, y], factor) => [x * factor, y * factor];
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1];
const corner = (outline, index) => outline[(index + 4) % 4];

export const centre = (outline) => times(outline.reduce(plus), 1 / 4);
export const middle = (outline, side) => times(plus(corner(outline, side), corner(outline, side + 1)), 1 / 2);
export const length = (outline, side) => Math.hypot(...minus(corner(outline, side + 1), corner(outline, side)));

/** The unit vector that points out of a side. */
export function normal(outline, side) {
  const [x, y] = minus(corner(outline, side + 1), corner(outline, side));
  return times([y, -x], 1 / length(outline, side));
}

/** The side that faces most nearly up. */
export const topSide = (outline) => [0, 1, 2, 3].reduce((best, side) => (normal(outline, side)[1] < normal(outline, best)[1] ? side : best));

/** Degrees clockwise from straight up, of the direction from `origin` to `point`. */
export function bearing(origin, point) {
  const [x, y] = minus(point, origin);
  return (Math.atan2(x, -y) * 180) / Math.PI;
}

/** The level rectangle that has these two opposite corners. */
export function between([x0, y0], [x1, y1]) {
  const [left, right, top, bottom] = [Math.min(x0, x1), Math.max(x0, x1), Math.min(y0, y1), Math.max(y0, y1)];
  return [[left, top], [right, top], [right, bottom], [left, bottom]];
}

export const moved = (outline, step) => outline.map((point) => plus(point, step));

/** Each of `sides` follows `step` along its normal, and stops `smallest` short of the opposite side. */
export function withSidesMoved(outline, sides, step, smallest) {
  for (const side of sides) {
    const outward = normal(outline, side);
    const distance = Math.max(dot(step, outward), Math.min(0, smallest - length(outline, side + 1)));
    outline = outline.map((point, index) => ((index - side + 4) % 4 < 2 ? plus(point, times(outward, distance)) : point));
  }
  return outline;
}

/** Clockwise, about its centre. */
export function rotated(outline, degrees) {
  const [cos, sin] = [Math.cos((degrees * Math.PI) / 180), Math.sin((degrees * Math.PI) / 180)];
  const pivot = centre(outline);
  return outline.map((point) => minus(point, pivot)).map(([x, y]) => plus(pivot, [x * cos - y * sin, x * sin + y * cos]));
}

/** How far `point` lies outside the outline. It is negative inside. */
export const distanceOutside = (outline, point) => Math.max(...outline.map((start, side) => dot(minus(point, start), normal(outline, side))));

export const pathOf = (outlines) => outlines.map((outline) => `M${outline.join(" ")}Z`).join("");
