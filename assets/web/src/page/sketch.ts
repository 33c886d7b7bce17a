// Draws any game from its entities alone.

import type { Scene } from '../client/index.ts';
import { drawFootprint, type Footprint, footprint } from './ground.ts';
import { INK, type Painter, type Point, seatColour, type Space, type Spot, spot } from './painter.ts';

export interface Figure extends Spot {
  id: number;
  /** The seat whose body it is. */
  seat: number | null;
  components: Record<string, unknown>;
}

export function figuresOf(scene: Scene, space: Space): Figure[] {
  return scene.entities.flatMap(({ id, pose, isBody, owner, components }) =>
    pose ? { id, ...spot(space, pose), seat: isBody ? owner : null, components } : [],
  );
}

/** A view that only ever widens, so that it stays steady while things move. On a map, it ignores what flies off. */
export class Bounds {
  private box = [Infinity, -Infinity, Infinity, -Infinity] as [number, number, number, number];

  frame(painter: Painter, figures: Figure[], solids: Footprint[]): void {
    let [left, right, bottom, top] = this.box;
    for (const {
      at: [x, y],
    } of [...solids, ...figures.filter(({ seat }) => solids.length === 0 || seat !== null)])
      [left, right, bottom, top] = [Math.min(left, x), Math.max(right, x), Math.min(bottom, y), Math.max(top, y)];
    this.box = [left, right, bottom, top];
    const centre: Point = left > right ? [0, 0] : [(left + right) / 2, (bottom + top) / 2];
    painter.begin(centre, Math.max(6, right - left) * 1.15, Math.max(6, top - bottom) * 1.15);
  }
}

/** Names show while there are few, and always for `chosen`. */
export function sketch(
  painter: Painter,
  space: Space,
  figures: Figure[],
  solids: Footprint[],
  names: Map<number, string>,
  chosen: number | null,
): void {
  const size = Math.min(14, Math.max(4, 0.55 * painter.scale)) / painter.scale;
  solids.forEach((solid) => drawFootprint(painter, solid));
  const bodies = figures.filter((figure) => figure.seat !== null);
  for (const figure of figures.filter(({ seat }) => seat === null)) {
    if ('Obstacle' in figure.components)
      drawFootprint(painter, footprint(space, figure.components.Obstacle, figure), INK.dim);
    else painter.box(figure, size * 1.2, size * 1.2, INK.dim);
  }
  for (const body of bodies) painter.arrow(body, size, seatColour(body.seat ?? 0));
  for (const { at, seat } of bodies) {
    if (seat === chosen) painter.disc(at, size * 1.6, INK.text, 1.5);
    if (seat === chosen || bodies.length <= 24) painter.label(names.get(seat ?? 0)?.slice(0, 20) ?? '', at, size * 1.8);
  }
}
