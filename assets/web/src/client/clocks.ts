// A client's two clocks: the tick that it plays, ahead of the room, and the tick that it draws, behind it.
// Times are in seconds.

import type { Drawing } from './trail.ts';
import { seconds, type Welcome } from './wire.ts';

/** A clock that is further out than this jumps, and does not slew. */
const JUMP = 0.3;
const JITTER = 0.15;
const COAST = 0.25;
const BLEND = 0.1;

export const clamp = (value: number, least: number, most: number) => Math.min(most, Math.max(least, value));

/** The measurements of the last two seconds, or the last ones before a silence. */
class Recent {
  private readonly values: { at: number; value: number }[] = [];
  range: [least: number, most: number] | null = null;

  push(now: number, value: number): void {
    while ((this.values[0]?.at ?? now) + 2 < now) this.values.shift();
    this.values.push({ at: now, value });
    const range: [number, number] = (this.range = [value, value]);
    for (const each of this.values)
      [range[0], range[1]] = [Math.min(range[0], each.value), Math.max(range[1], each.value)];
  }
}

/** Each echo says what the offset should have been for an input to be just in time. It follows the worst. */
export class PlayClock {
  /** The tick that an input was last due at. */
  stamp = 0;
  roundTrip: number | null = null;
  private readonly rate: number;
  private offset: number;
  private number = 0;
  private readonly sent = new Map<number, { at: number; unshifted: number | null }>();
  private readonly wanted = new Recent();

  constructor(
    private readonly welcome: Welcome,
    private advanced: number,
  ) {
    this.rate = welcome.motion.tick_rate;
    this.offset = welcome.tick + 1.5 - advanced * this.rate;
  }

  tick(now: number): number {
    return now * this.rate + this.offset;
  }

  /** Whether an input is due. */
  advance(now: number): boolean {
    if (this.wanted.range) {
      const [least, most] = this.wanted.range;
      const target = Math.min(most, least + Math.max(1, JITTER * this.rate)) + 0.25;
      if (this.offset - target > 1 + JUMP * this.rate) [this.offset, this.stamp] = [target, 0];
      this.offset = Math.max(target, this.offset - (now - this.advanced) * this.rate * 0.05);
    }
    this.advanced = now;
    const tick = Math.floor(this.tick(now));
    const isDue = this.inputNumber(tick) > this.inputNumber(this.stamp);
    if (isDue) this.stamp = tick;
    return isDue;
  }

  get nextInput(): number {
    const tick =
      Math.ceil(((this.inputNumber(this.stamp) + 1) * this.rate) / this.welcome.input_rate) - this.welcome.seat;
    return (tick - this.offset) / this.rate;
  }

  /** Numbers a packet that is about to go. */
  send(now: number, isOnTick: boolean): number {
    this.number = (this.number + 1) % 256;
    this.sent.set(this.number, { at: now, unshifted: isOnTick ? this.stamp - this.offset : null });
    return this.number;
  }

  echo(now: number, packet: number, arrived: number): void {
    const sent = this.sent.get(packet);
    if (!sent) return;
    this.roundTrip = ((this.roundTrip ?? now - sent.at) * 7 + now - sent.at) / 8;
    if (sent.unshifted !== null) this.wanted.push(now, arrived - sent.unshifted);
  }

  /** The seat spreads clients over the ticks between inputs. */
  private inputNumber(tick: number): number {
    return Math.floor(((tick + this.welcome.seat) * this.welcome.input_rate) / this.rate);
  }
}

/** It stays as near to the newest frame as jitter allows. */
export class ViewClock {
  private readonly rate: number;
  private readonly gap: number;
  private readonly mostDelay: number;
  private offset: number;
  private readonly arrivals = new Recent();

  constructor(
    welcome: Welcome,
    private advanced: number,
  ) {
    this.rate = welcome.motion.tick_rate;
    this.gap = Math.ceil(this.rate / welcome.send_rate);
    this.mostDelay = seconds(welcome.max_interpolation) * this.rate;
    this.offset = welcome.tick - advanced * this.rate - Math.min(this.gap + 0.1, this.mostDelay);
  }

  frame(tick: number, now: number): void {
    this.arrivals.push(now, tick - now * this.rate);
  }

  drawing(newest: number, now: number): Drawing {
    if (this.arrivals.range) {
      const [[latest, earliest], most] = [this.arrivals.range, (now - this.advanced) * this.rate * 0.1];
      const error = Math.max(latest - this.gap - 0.1, earliest - this.mostDelay) - this.offset;
      this.offset += Math.abs(error) > JUMP * this.rate ? error : clamp(error, -most, most);
    }
    this.advanced = now;
    return {
      tick: clamp(now * this.rate + this.offset, 0, newest + this.gap + COAST * this.rate),
      gap: this.gap,
      blend: BLEND * this.rate,
    };
  }
}
