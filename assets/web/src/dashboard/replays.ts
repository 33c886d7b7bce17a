// The list of replays, and a player for one.

import { Replay } from '../client/index.ts';
import { request } from '../client/refusal.ts';
import { button, bytes, h, minutes, show } from '../page/dom.ts';
import { fetchMaps } from '../page/ground.ts';
import { Painter } from '../page/painter.ts';
import { Bounds, figuresOf, sketch } from '../page/sketch.ts';
import { api, pathOf, type Recording } from './api.ts';
import { card, keepFresh, table, Tree, when } from './parts.ts';

const SPEEDS = [1, 2, 4, 0.25];

export function replaysPage(): HTMLElement {
  const page = h('div.stack');
  keepFresh(page, async () => {
    const rows = (await api<Recording[]>('replays')).map((each) => [
      h('a', { href: `#/replay/${pathOf(each.id)}` }, `${each.game} / ${each.room}`),
      each.is_running ? `${each.kind}, running` : each.kind,
      when(each.saved_at * 1000),
      minutes(each.seconds),
      bytes(each.bytes),
    ]);
    show(
      page,
      card('Replays', table(['Room', 'Kind', 'Saved', '>Length', '>Size'], rows, 'Nothing has been recorded.')),
    );
    return 2_000;
  });
  return page;
}

export async function replayPage(id: string): Promise<HTMLElement> {
  const path = `/admin/api/replays/${pathOf(id)}`;
  const replay = new Replay(new Uint8Array(await (await request(path)).arrayBuffer()));
  const {
    game,
    room,
    kind,
    layout: {
      motion: { space },
    },
  } = replay.header;
  // The server may no longer have the game.
  const maps = await fetchMaps(game).catch(() => () => []);
  let [isPaused, speed, shownAt] = [false, 1, 0];
  const [painter, bounds, tree] = [
    new Painter(h('canvas.map', { 'aria-label': 'Map of the replay' }) as HTMLCanvasElement),
    new Bounds(),
    new Tree(),
  ];
  const [buttons, clock] = [h('div.row.tight'), h('span.meters')];
  const oninput = () => {
    isPaused = true;
    replay.seek(scrub.valueAsNumber);
  };
  const scrub = h('input.grow', {
    type: 'range',
    min: replay.firstTick,
    max: replay.lastTick,
    value: replay.firstTick,
    'aria-label': 'Position',
    oninput,
  }) as HTMLInputElement;
  const toggle = () => {
    isPaused = !isPaused && !replay.isOver;
    if (replay.isOver) replay.seek(replay.firstTick);
  };
  painter.animate((seconds) => {
    if (!isPaused) {
      replay.advance(Math.min(seconds, 0.25) * speed);
      scrub.valueAsNumber = replay.viewTick;
    }
    const [figures, solids] = [figuresOf(replay, space), maps(space, replay.resources.CurrentMap)];
    bounds.frame(painter, figures, solids);
    sketch(painter, space, figures, solids, new Map(replay.roster.map(({ seat, name }) => [seat, name])), null);
    const time = (tick: number) => minutes((tick - replay.firstTick) / replay.tickRate);
    show(clock, `${time(replay.viewTick)} / ${time(replay.lastTick)} · tick ${Math.floor(replay.viewTick)}`);
    show(
      buttons,
      button(isPaused || replay.isOver ? 'Play' : 'Pause', toggle, '.primary'),
      button(`${speed}×`, () => (speed = SPEEDS[SPEEDS.indexOf(speed) + 1] ?? 1)),
    );
    if (performance.now() - shownAt < 250) return;
    shownAt = performance.now();
    tree.update(
      replay.resources,
      replay.entities.map(({ id, components, pose }) => ({ id, components, position: pose?.position })),
    );
  });
  return h(
    'div.stack',
    null,
    h(
      'div.row',
      null,
      h('h1', null, `${game} / ${room}, ${kind}`),
      h('a.button.push', { href: path, download: `${replay.header.id}.replay` }, 'Download'),
    ),
    replay.damage && h('p.bad', null, 'The file is damaged, and plays up to the damage.'),
    h(
      'div.columns',
      null,
      h('section.card', null, painter.canvas, h('div.row', null, buttons, scrub, clock)),
      tree.element,
    ),
  );
}
