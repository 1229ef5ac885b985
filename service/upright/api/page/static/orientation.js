// An orientation is a left-right mirroring, if `mirrored`, and then a clockwise rotation by `degrees`.

export const ROTATIONS = [0, 90, 180, 270];

export const rotation = (degrees) => ({ degrees, mirrored: false });
export const rotateBy = ({ degrees, mirrored }, by) => ({ degrees: (degrees + by) % 360, mirrored });

/** Swaps left and right in the picture as it is shown, so that its top stays on top. */
export const mirror = ({ degrees, mirrored }) => ({ degrees: (360 - degrees) % 360, mirrored: !mirrored });

/** Either may be null. */
export const same = (one, other) => one?.degrees === other?.degrees && one?.mirrored === other?.mirrored;
