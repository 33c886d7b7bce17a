// A game's maps and obstacles, as shapes on the ground.

import type { Vec3 } from '../client/index.ts';
import { requestJson } from '../client/refusal.ts';
import { flatten, INK, type Painter, type Space, type Spot } from './painter.ts';

/** Hulls, meshes and height fields are not drawn. */
interface Form {
  box?: Vec3;
  ball?: number;
  cylinder?: { radius: number };
  capsule?: { radius: number };
}

/** A box with rounded corners: a circle has only a radius. */
export interface Footprint extends Spot {
  length: number;
  width: number;
  radius: number;
  isFloor: boolean;
}

export function footprint(space: Space, shape: unknown, place: Spot, height = Infinity): Footprint {
  const { box = [0, 0, 0], ball, cylinder, capsule } = shape as Form;
  const [length, width] = space === '2d' ? box : [box[2], box[0]];
  return {
    ...place,
    length,
    width,
    radius: ball ?? (cylinder ?? capsule)?.radius ?? 0,
    isFloor: space === '3d' && height + box[1] / 2 <= 0.01,
  };
}

/** Gives a function from a map's name to its solids. */
export async function fetchMaps(game: string): Promise<(space: Space, name: unknown) => Footprint[]> {
  const named = await requestJson<object>(`/schema/${encodeURIComponent(game)}/maps`);
  const maps = new Map<unknown, { solid: { shape: Form; at: Vec3; turn: Vec3 }[] }>(Object.entries(named));
  return (space, name) =>
    (maps.get(name)?.solid ?? []).map(({ shape, at, turn }) => {
      const degrees = space === '2d' ? turn[2] : turn[1] + 90;
      return footprint(space, shape, { at: flatten(space, at), angle: (degrees * Math.PI) / 180 }, at[1]);
    });
}

export function drawFootprint(painter: Painter, solid: Footprint, colour = solid.isFloor ? INK.floor : INK.wall): void {
  if (solid.radius > 0) painter.disc(solid.at, solid.radius, colour);
  else painter.box(solid, solid.length, solid.width, colour);
}
