// A room's live map, drawn between its last two snapshots.

import { h } from '../page/dom.ts';
import { fetchMaps } from '../page/ground.ts';
import { distance, flatten, INK, nearestTo, Painter, type Point, spot } from '../page/painter.ts';
import { Bounds, type Figure, sketch } from '../page/sketch.ts';
import type { Detail } from './api.ts';
import { report } from './parts.ts';

/** A body that has gone further between two snapshots has jumped. */
const JUMP_METRES = 10;

export class LiveMap {
  readonly canvas = h('canvas.map', { 'aria-label': 'Map of the room' }) as HTMLCanvasElement;
  /** The seat whose view and shots are drawn. With none, everyone's shots are. */
  chosen: number | null = null;
  private detail: Detail | null = null;
  private figures: Figure[] = [];
  private before = new Map<number, Point>();
  private times = [0, 0];
  private maps: Awaited<ReturnType<typeof fetchMaps>> = () => [];

  constructor(game: string, onChoice: () => void) {
    const [painter, bounds] = [new Painter(this.canvas), new Bounds()];
    fetchMaps(game).then((maps) => (this.maps = maps), report);
    painter.animate(() => this.detail && this.draw(painter, bounds, this.detail));
    this.canvas.onclick = ({ offsetX, offsetY }) => {
      const bodies = this.moving().filter((figure) => figure.seat !== null);
      this.chosen = nearestTo(painter.toRoom([offsetX, offsetY]), 24 / painter.scale, bodies)?.seat ?? null;
      onChoice();
    };
  }

  update(detail: Detail): void {
    this.before = new Map(this.moving().map(({ id, at }) => [id, at]));
    this.figures = detail.entities.flatMap(({ id, position, rotation, components }) => {
      const owner = components.Ownership as { seat: number; body: boolean } | undefined;
      return position && rotation
        ? { id, components, seat: owner?.body ? owner.seat : null, ...spot(detail.space, { position, rotation }) }
        : [];
    });
    [this.detail, this.times] = [detail, [this.times[1] ?? 0, performance.now()]];
  }

  private moving(): Figure[] {
    const [earlier = 0, last = 0] = this.times;
    const part = Math.min(1, (performance.now() - last) / (last - earlier));
    return this.figures.map((figure) => {
      const [from, [x, y]] = [this.before.get(figure.id), figure.at];
      return from && distance(from, figure.at) < JUMP_METRES
        ? { ...figure, at: [from[0] + (x - from[0]) * part, from[1] + (y - from[1]) * part] }
        : figure;
    });
  }

  private draw(
    painter: Painter,
    bounds: Bounds,
    { space, resources, links, view_radius, shots, tick_rate }: Detail,
  ): void {
    const [figures, solids] = [this.moving(), this.maps(space, resources.CurrentMap)];
    bounds.frame(painter, figures, solids);
    sketch(painter, space, figures, solids, new Map(links.map(({ seat, name }) => [seat, name])), this.chosen);
    const viewpoint = links.find(({ seat }) => seat === this.chosen)?.viewpoint;
    if (viewpoint && view_radius) {
      painter.disc(flatten(space, viewpoint), view_radius, `${INK.accent}18`);
      painter.disc(flatten(space, viewpoint), view_radius, INK.accent, 1.5);
    }
    const shown = shots.filter(({ seat }) => this.chosen === null || seat === this.chosen);
    const newestHit = shown.find(({ hit }) => hit)?.hit;
    for (const { from, to, hit, ticks_back } of shown) {
      painter.line(
        flatten(space, from),
        flatten(space, to),
        `${hit ? INK.bad : INK.gold}${this.chosen === null ? '55' : 'dd'}`,
        1.5,
      );
      if (!hit || this.chosen === null) continue;
      painter.disc(flatten(space, hit[1]), 0.5, INK.bad, 1.5);
      if (hit === newestHit)
        painter.label(`${Math.round((ticks_back * 1000) / tick_rate)} ms back`, flatten(space, hit[1]), -1.6, INK.bad);
    }
  }
}
