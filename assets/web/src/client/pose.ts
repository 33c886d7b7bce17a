// Positions and rotations, as plain arrays in the server's order.

export type Vec3 = [x: number, y: number, z: number];
export type Quat = [x: number, y: number, z: number, w: number];

/** Where something is, in metres, and which way it faces. */
export interface Pose {
  position: Vec3;
  rotation: Quat;
}

export const ZERO: Vec3 = [0, 0, 0];

/** `a` plus `b` times `scale`. */
export const add = (a: Vec3, b: Vec3, scale = 1): Vec3 => [
  a[0] + b[0] * scale,
  a[1] + b[1] * scale,
  a[2] + b[2] * scale,
];

export const scaled = (vector: Vec3, scale: number): Vec3 => add(ZERO, vector, scale);

export function normalised([x, y, z, w]: Quat, otherwise: Quat = [0, 0, 0, 1]): Quat {
  const length = Math.sqrt(x * x + y * y + z * z + w * w);
  return length > 0 ? [x / length, y / length, z / length, w / length] : otherwise;
}

/** The rotation by `angle` radians about one axis: 1 for y, 2 for z. */
export function about(axis: 0 | 1 | 2, angle: number): Quat {
  const rotation: Quat = [0, 0, 0, Math.cos(angle / 2)];
  rotation[axis] = Math.sin(angle / 2);
  return rotation;
}

const product = ([x, y, z, w]: Quat, [a, b, c, d]: Quat): Quat => [
  w * a + x * d + y * c - z * b,
  w * b - x * c + y * d + z * a,
  w * c + x * b - y * a + z * d,
  w * d - x * a - y * b - z * c,
];

const inverse = ([x, y, z, w]: Quat): Quat => [-x, -y, -z, w];

/** Turns a rotation by `part` of `turn`, which is an axis times an angle. */
export function turned(rotation: Quat, turn: Vec3, part: number): Quat {
  if (turn === ZERO) return rotation;
  const angle = Math.hypot(...turn);
  return angle === 0
    ? rotation
    : product([...scaled(turn, Math.sin((angle * part) / 2) / angle), Math.cos((angle * part) / 2)], rotation);
}

/** How far one pose is from another. */
export interface Slip {
  position: Vec3;
  turn: Vec3;
}

export function between(from: Pose, to: Pose): Slip {
  const [x, y, z, w] = product(to.rotation, inverse(from.rotation));
  const sine = Math.hypot(x, y, z);
  const turn = sine < 1e-8 ? ZERO : scaled([x, y, z], ((w < 0 ? -2 : 2) * Math.atan2(sine, Math.abs(w))) / sine);
  return { position: add(to.position, from.position, -1), turn };
}

export function slipped(pose: Pose, slip: Slip | null, part: number): Pose {
  if (!slip || part <= 0) return pose;
  return { position: add(pose.position, slip.position, part), rotation: turned(pose.rotation, slip.turn, part) };
}

export const lerp = (from: Pose, to: Pose, part: number): Pose => slipped(from, between(from, to), part);

/** A pose given relative to `outer`, in the space that `outer` is in. */
export function within(outer: Pose, inner: Pose): Pose {
  const [x, y, z] = product(product(outer.rotation, [...inner.position, 0]), inverse(outer.rotation));
  return { position: add(outer.position, [x, y, z]), rotation: product(outer.rotation, inner.rotation) };
}
