// Runs the game's step for a client's own body, from the room's last word up to the tick that it plays.

import { clamp } from './clocks.ts';
import type { Entity } from './entity.ts';
import { between, lerp, type Pose, type Slip, slipped } from './pose.ts';
import { KIND, type Name, type Protocol, type Schema } from './protocol.ts';
import type { Session } from './session.ts';

/** In seconds: how long an input holds, how far ahead of the room a body goes, and how long an error fades. */
const [INPUT_HOLD, LONGEST, BLEND] = [0.25, 2, 0.1];
const SNAP_METRES = 2;

/** One tick of one body. Change `pose` and `components` in place. */
export interface Step<P extends Protocol, K extends Name<P['components']>> {
  pose: Pose;
  components: Pick<P['components'], K>;
  /** Null once the last one has run out. */
  input: P['input'] | null;
  pulse: P['pulse'] | null;
  seconds: number;
  tick: number;
  /** The tick has been run before, so make no sound or flash. */
  isRepeat: boolean;
}

interface State {
  tick: number;
  pose: Pose;
  components: Record<string, unknown>;
  pulses: number;
}

export class Prediction {
  private body: Entity | null = null;
  private state: State | null = null;
  private before: Pose | null = null;
  private base = 0;
  private teleports: unknown;
  /** The last tick and the last pulse that have been run. */
  private readonly run = { tick: 0, pulses: 0 };
  private slip: Slip | null = null;
  private slippedAt = 0;

  constructor(
    private readonly step: (step: Step<Protocol, string>) => void,
    private readonly names: string[],
    private readonly schema: Schema,
    private readonly now: () => number,
  ) {}

  /** The room has stated the body as of `tick`. */
  reconcile(session: Session, body: Entity | null, tick: number): void {
    const [old, teleports] = [this.state, body?.value(KIND.teleports)];
    const hasJumped = body !== this.body || teleports !== this.teleports;
    this.stop();
    const pose = body?.newestPose;
    const values = this.names.map((name): [string, unknown] => [name, body?.get(name)]);
    if (!body || !pose || values.some(([, value]) => value === undefined)) return;
    [this.body, this.teleports, this.base, this.before] = [body, teleports, tick, pose];
    this.state = { tick, pose, components: Object.fromEntries(values), pulses: session.pulses.used };
    this.catchUp(session, old?.tick ?? tick);
    const slip = old && !hasJumped ? between(this.state.pose, this.smoothed(old.pose)) : null;
    [this.slip, this.slippedAt] = [slip && Math.hypot(...slip.position) < SNAP_METRES ? slip : null, this.now()];
    body.predicted = { pose: () => this.pose(session) ?? pose, value: (name) => this.state?.components[name] };
  }

  stop(): void {
    if (this.body) this.body.predicted = null;
    this.body = this.state = null;
  }

  private catchUp({ inputs, pulses, welcome }: Session, until: number): void {
    const rate = welcome.motion.tick_rate;
    while (this.state && this.state.tick < Math.min(until, this.base + LONGEST * rate)) {
      const { state, run } = this;
      const tick = state.tick + 1;
      const held = inputs.findLast((input) => input.tick <= tick);
      const next = pulses.stamped[state.pulses - pulses.used];
      const pulse = next && next.tick <= tick ? next : null;
      const count = state.pulses + Number(pulse !== null);
      const step = {
        pose: { position: [...state.pose.position], rotation: [...state.pose.rotation] } satisfies Pose,
        components: this.names.length > 0 ? structuredClone(state.components) : {},
        input: held && tick - held.tick <= INPUT_HOLD * rate ? this.schema.input?.decode(held.bytes) : null,
        pulse: pulse && this.schema.pulse?.decode(pulse.bytes),
        seconds: 1 / rate,
        tick,
        isRepeat: pulse ? count <= run.pulses : tick <= run.tick,
      };
      [run.tick, run.pulses] = [Math.max(run.tick, tick), Math.max(run.pulses, count)];
      this.step(step);
      [this.before, this.state] = [state.pose, { tick, pose: step.pose, components: step.components, pulses: count }];
    }
  }

  /** Runs the ticks that have begun. One that an input is due at waits for that input. */
  advance(session: Session): void {
    const now = this.now();
    this.catchUp(session, Math.floor(session.clock.tick(Math.min(now, session.clock.nextInput - 1e-6))));
  }

  private pose(session: Session): Pose | null {
    this.advance(session);
    if (!this.state || !this.before) return null;
    return this.smoothed(
      lerp(this.before, this.state.pose, clamp(session.clock.tick(this.now()) - this.state.tick, 0, 1)),
    );
  }

  private smoothed(pose: Pose): Pose {
    return slipped(pose, this.slip, 1 - (this.now() - this.slippedAt) / BLEND);
  }
}
