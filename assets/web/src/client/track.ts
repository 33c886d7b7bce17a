// Motion on the wire: a pose at a tick, and how it changes with each tick after.

import { type BitReader, malformed, widen, widthOf } from './bits.ts';
import { about, add, normalised, type Pose, type Quat, scaled, turned, type Vec3, ZERO } from './pose.ts';

export interface MotionFormat {
  space: '2d' | '3d';
  tick_rate: number;
  precision: number;
  far_precision: number;
  angle_bits: number;
  view_radius: number | null;
}

export interface Track extends Pose {
  tick: number;
  velocity: Vec3;
  spin: Vec3;
}

export function poseAt(track: Track, tick: number): Pose {
  const ticks = tick - track.tick;
  return { position: add(track.position, track.velocity, ticks), rotation: turned(track.rotation, track.spin, ticks) };
}

export const still = ({ position, rotation }: Pose, tick: number): Track => ({
  tick,
  position,
  rotation,
  velocity: ZERO,
  spin: ZERO,
});

const [FAR, WIDE, EXACT] = [1, 2, 3];
const single = Math.fround;

export class TrackCodec {
  /** How many axes of its viewpoint a frame states. */
  readonly originAxes: number;
  private readonly axes: number;
  private readonly fine: { step: number; bits: number };
  private readonly coarse: { step: number; bits: number };
  private readonly perTick: number;
  private readonly angleBits: number;
  private readonly angleStep: number;
  private readonly originStep: number;

  constructor(format: MotionFormat) {
    const radius = single(format.view_radius ?? 1);
    // The width must come out as it does in the server's single precision.
    const scale = (step: number) => ({
      step,
      bits: Math.min(40, 1 + widthOf(Math.floor(single(single(single(radius * single(1.36)) / step) + 4)))),
    });
    this.axes = format.space === '2d' ? 2 : 3;
    this.originAxes = format.view_radius === null ? 0 : this.axes;
    this.fine = scale(single(format.precision));
    this.coarse = scale(single(format.far_precision));
    this.perTick = 2.5 / format.tick_rate;
    this.angleBits = Math.min(20, Math.max(2, format.angle_bits));
    this.angleStep = (2 * Math.PI) / 2 ** this.angleBits;
    this.originStep = radius / 8;
  }

  /** `held` is the entity's track so far. */
  read(reader: BitReader, tick: number, origin: Vec3, held: Track | undefined): Track {
    const age = reader.flag() ? reader.number(3) + 1 : 0;
    const form = reader.get(2);
    if (form === EXACT && age === 0) return still(this.exact(reader), tick);
    if (form === EXACT) {
      if (!held) throw malformed('a turn has no track');
      const begun = tick - age + 1;
      const position = add(held.position, held.velocity, begun - held.tick);
      return {
        tick: begun,
        position,
        rotation: this.rotation(reader, ZERO),
        velocity: held.velocity,
        spin: this.spin(reader),
      };
    }
    const { step, bits } = form === FAR ? this.coarse : this.fine;
    const velocity = reader.vector(0, this.axes);
    const near = (axis: 0 | 1 | 2) =>
      widen(
        reader.get(bits),
        bits,
        Math.trunc((origin[axis] * this.originStep) / step - velocity[axis] * this.perTick * age),
      );
    const steps: Vec3 = form === WIDE ? reader.vector(0, this.axes) : [near(0), near(1), this.axes === 3 ? near(2) : 0];
    return {
      tick: tick - age,
      position: scaled(steps, step),
      rotation: this.rotation(reader, velocity),
      velocity: scaled(velocity, step * this.perTick),
      spin: this.spin(reader),
    };
  }

  private rotation(reader: BitReader, [x, y]: Vec3): Quat {
    if (reader.flag()) return about(this.axes === 2 ? 2 : 1, reader.get(this.angleBits) * this.angleStep);
    // It faces the way that it moves.
    if (this.axes === 2) return normalised([0, 0, y, Math.sqrt(x * x + y * y) + x], [0, 0, 1, 0]);
    const [largest, bits] = [reader.get(2), this.angleBits + 1];
    const parts: Quat = [0, 0, 0, 0];
    for (let offset = 1; offset < 4; offset++) {
      parts[(largest + offset) % 4] = (widen(reader.get(bits), bits, 0) * Math.SQRT1_2) / (2 ** this.angleBits - 1);
    }
    parts[largest] = Math.sqrt(Math.max(0, 1 - Math.hypot(...parts) ** 2));
    return normalised(parts);
  }

  private spin(reader: BitReader): Vec3 {
    return reader.flag() ? scaled(reader.vector(this.axes === 2 ? 2 : 0, 3), this.angleStep * this.perTick) : ZERO;
  }

  private exact(reader: BitReader): Pose {
    const position: Vec3 = [reader.float(), reader.float(), this.axes === 3 ? reader.float() : 0];
    const part = () => (reader.flag() ? reader.float() : 0);
    return { position, rotation: this.axes === 2 ? about(2, reader.float()) : [part(), part(), part(), part()] };
  }
}
