// What the play page gives a game, and what it wants back.

import type { Client, Entity, Protocol } from '../client/index.ts';
import type { Child } from '../page/dom.ts';
import type { Footprint } from '../page/ground.ts';
import { type Painter, type Space, type Spot, spot } from '../page/painter.ts';
import type { Controls } from './controls.ts';

export interface Stage<P extends Protocol> {
  client: Client<P>;
  painter: Painter;
  controls: Controls;
  maps: (space: Space, name: unknown) => Footprint[];
}

export interface Playing {
  /** For a mouse and keyboard, and for touch. */
  hints: [string, string];
  draw(): void;
  /** It is asked a few times a second. */
  panel(): Child;
  /** Buttons along the bottom. */
  tools?(): Child;
  /** What stays below the panel, such as chat. */
  extra?: HTMLElement;
}

export function placeOf<P extends Protocol>(client: Client<P>, entity: Entity<P> | null): Spot | null {
  const pose = entity?.pose;
  return pose ? spot(client.space ?? '2d', pose) : null;
}

export const namesOf = <P extends Protocol>(client: Client<P>) =>
  new Map(client.roster.map(({ seat, name, is_ai }) => [seat, is_ai ? `${name} (AI)` : name]));
