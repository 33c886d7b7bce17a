import { type Pose, scaled, type Vec3, within, ZERO } from './pose.ts';
import { KIND, type Name, type Player, type Protocol } from './protocol.ts';
import { poseAt } from './track.ts';
import type { Trail } from './trail.ts';
import type { View } from './view.ts';

/** A value that this client has written, which shows until the room's has replaced it. */
export interface Written {
  value: unknown;
  bytes: Uint8Array;
  /** The tick at which the room took it. */
  accepted: number;
}

/** Something in view. It is the same object for as long as it stays in view. */
export class Entity<P extends Protocol = Protocol> {
  /** @internal By kind. A large value that is on its way is undefined. */
  readonly values = new Map<number, { tick: number; value: unknown }>();
  /** @internal */
  trail: Trail | null = null;
  /** @internal Stale is from before the view began again, and foreseen is this client's spawn. */
  source: 'stated' | 'stale' | 'foreseen' = 'stated';
  /** @internal */
  slot = -1;
  /** @internal */
  written: Map<number, Written> | null = null;
  /** @internal */
  predicted: { pose(): Pose; value(name: string): unknown } | null = null;

  /** @internal */
  constructor(
    readonly id: number,
    private readonly view: View,
  ) {}

  /** @internal */
  value(kind: number): unknown {
    const own = this.written?.get(kind);
    return own ? own.value : this.values.get(kind)?.value;
  }

  /** A component, with this client's own writes and predictions. Do not change what it gives. */
  get<K extends Name<P['components']>>(name: K): P['components'][K] | undefined {
    const [predicted, codec] = [this.predicted?.value(name), this.view.types.get(name)];
    return (predicted === undefined ? this.value(codec.index) : predicted) as P['components'][K] | undefined;
  }

  has(name: Name<P['components']>): boolean {
    return this.get(name) !== undefined;
  }

  /** Every component, by name. */
  get components(): Record<string, unknown> {
    return Object.fromEntries([...this.values.keys()].map((kind) => [this.view.types.at(kind).name, this.value(kind)]));
  }

  /** Where to draw it now, relative to its parent: interpolated, predicted or as this client wrote it. */
  get localPose(): Pose | null {
    const written = this.written?.get(KIND.pose)?.value as Pose | undefined;
    const drawing = this.view.drawing();
    return written ?? this.predicted?.pose() ?? (drawing && this.trail?.drawn(drawing)) ?? this.newestPose;
  }

  /** The same, in the room's space. */
  get pose(): Pose | null {
    let pose = this.localPose;
    // Rows that have yet to come may leave two entities as each other's parent.
    for (let up = this.parent, depth = 0; pose && up && depth < 64; up = up.parent, depth++) {
      const outer = up.localPose;
      if (outer) pose = within(outer, pose);
    }
    return pose;
  }

  /** As of the newest frame, relative to its parent. */
  get newestPose(): Pose | null {
    return this.trail && poseAt(this.trail.newest, this.view.tick);
  }

  /** In metres a second. */
  get velocity(): Vec3 {
    return scaled(this.trail?.newest.velocity ?? ZERO, this.view.tickRate);
  }

  get parent(): Entity<P> | null {
    return (this.view.entities.get(this.value(KIND.parent) as number) as Entity<P> | undefined) ?? null;
  }

  /** Who it is, if it is one of the roster. */
  get player(): Player | null {
    return (this.value(KIND.player) as Player | undefined) ?? null;
  }

  /** The owner's seat, or null for the server. */
  get owner(): number | null {
    return (this.value(KIND.ownership) as { seat: number } | undefined)?.seat ?? this.player?.seat ?? null;
  }

  /** Whether it is its owner's body. */
  get isBody(): boolean {
    return (this.value(KIND.ownership) as { body: boolean } | undefined)?.body ?? false;
  }
}
