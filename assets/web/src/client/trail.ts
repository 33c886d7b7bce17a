// An entity's recent tracks, from which it is drawn a little in the past without a jump.

import { between, lerp, type Pose, type Slip, slipped } from './pose.ts';
import { poseAt, type Track } from './track.ts';

/** Where a view is in time, all in ticks. */
export interface Drawing {
  tick: number;
  /** Between frames. */
  gap: number;
  /** How long a late track takes to set right what was drawn. */
  blend: number;
}

export class Trail {
  /** Oldest first. The last is `newest`. */
  private tracks: Track[];
  private slip: Slip | null = null;
  private fadedAt = 0;

  constructor(public newest: Track) {
    this.tracks = [newest];
  }

  follow(track: Track, drawing: Drawing | null): void {
    const drawn = drawing && track.tick - drawing.gap < drawing.tick ? this.drawn(drawing) : null;
    const { tracks } = this;
    while ((tracks.at(-1)?.tick ?? -1) >= track.tick) tracks.pop();
    tracks.push((this.newest = track));
    while ((tracks[1]?.tick ?? Infinity) <= (drawing?.tick ?? track.tick)) tracks.shift();
    if (drawing && drawn)
      [this.slip, this.fadedAt] = [between(this.known(drawing), drawn), drawing.tick + drawing.blend];
  }

  drawn(drawing: Drawing): Pose {
    return slipped(this.known(drawing), this.slip, Math.min(1, (this.fadedAt - drawing.tick) / drawing.blend));
  }

  /** In the last gap before a track begins, the pose moves over to it. */
  private known({ tick, gap }: Drawing): Pose {
    const at = this.tracks.findLastIndex((track) => track.tick <= tick);
    const [current, next = null] = [this.tracks[at], this.tracks[at + 1]];
    if (!current) return poseAt(next ?? this.newest, (next ?? this.newest).tick);
    if (!next || next.tick - tick >= gap) return poseAt(current, tick);
    const from = Math.max(next.tick - gap, current.tick);
    return lerp(poseAt(current, from), next, (tick - from) / (next.tick - from));
  }
}
