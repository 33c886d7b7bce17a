// The list of rooms, awake and asleep.

import { h, show } from '../page/dom.ts';
import { api, pathOf, type RoomKey, type Sleeper, type Summary } from './api.ts';
import { bar, card, keepFresh, slowest, table, tickMs, when } from './parts.ts';

const SHOWN = 200;

const link = ({ game, name }: RoomKey) => h('a', { href: `#/room/${pathOf(game, name)}` }, `${game} / ${name}`);
const load = (room: Summary) => tickMs(room) / room.step_ms;
const count = (room: Summary) => Object.keys(room.players).length;

export function roomsPage(): HTMLElement {
  const page = h('div.stack');
  keepFresh(page, async () => {
    const [rooms, asleep] = await Promise.all([api<Summary[]>('rooms'), api<Sleeper[]>('asleep').catch(() => null)]);
    // The slow ones come first. The rest keep their places, so that they can be clicked.
    const rank = (room: Summary) => Math.floor(load(room) * 4);
    const rows = rooms
      .sort((one, other) => rank(other) - rank(one))
      .slice(0, SHOWN)
      .map((room) => [
        link(room),
        `${count(room)} of ${room.seats}`,
        tickMs(room).toFixed(2),
        bar(load(room), 1),
        slowest(room),
        h('span', { class: room.skipped_ticks > 0 && 'bad' }, room.skipped_ticks),
      ]);
    const figures = {
      'rooms awake': rooms.length,
      players: rooms.reduce((sum, room) => sum + count(room), 0),
      'over half their step': rooms.filter((room) => load(room) > 0.5).length,
    };
    const sleepers = (asleep ?? []).map((room) => [
      link(room),
      when(room.slept_at_ms),
      room.wakes_at_ms === null ? 'when joined' : when(room.wakes_at_ms),
    ]);
    show(
      page,
      h(
        'div.figures',
        null,
        Object.entries(figures).map(([name, value]) =>
          h('div.card', null, h('strong', null, value), h('span.dim', null, name)),
        ),
      ),
      card(
        'Awake',
        table(
          ['Room', '>Players', '>Tick, ms', 'Share of step', 'Slowest stage', '>Skipped'],
          rows,
          'No room is awake.',
        ),
        rooms.length > SHOWN && h('p.dim', null, `and ${rooms.length - SHOWN} more, which \`heronry rooms\` lists`),
      ),
      card(
        'Asleep',
        table(['Room', 'Since', 'Wakes'], sleepers, asleep ? 'No room is asleep.' : 'The store does not answer.'),
      ),
    );
    return 1_000;
  });
  return page;
}
