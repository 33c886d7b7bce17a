// A game that this page has no controls for: its room is drawn as the dashboard would draw it.

import type { Protocol } from '../../client/index.ts';
import { h } from '../../page/dom.ts';
import { Bounds, figuresOf, sketch } from '../../page/sketch.ts';
import { chat } from '../chat.ts';
import { namesOf, type Playing, type Stage } from '../game.ts';

export function other({ client, painter, maps }: Stage<Protocol>, topics: string[]): Playing {
  const [bounds, hint] = [new Bounds(), 'This page only shows this game. Its own page can import /heronry.js'];
  return {
    hints: [hint, hint],
    extra: topics.includes('Line') && topics.includes('Say') ? chat(client) : undefined,
    draw() {
      const space = client.space ?? '2d';
      const [figures, solids] = [figuresOf(client, space), maps(space, client.resource('CurrentMap'))];
      bounds.frame(painter, figures, solids);
      sketch(painter, space, figures, solids, namesOf(client), client.seat);
    },
    panel: () => [
      h('h2', null, `${client.roster.length} players`),
      h('p.dim', null, `${client.entities.length} entities in view`),
    ],
  };
}
