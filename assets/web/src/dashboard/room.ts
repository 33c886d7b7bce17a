// One room: why it is slow, who is in it, and what it holds.

import { Refusal } from '../client/index.ts';
import { button, bytes, type Child, h, minutes, show } from '../page/dom.ts';
import { actionsFor } from './actions.ts';
import { api, type Detail, pathOf, type RoomKey, type Save } from './api.ts';
import { LiveMap } from './map.ts';
import { bar, card, keepFresh, slowest, table, tickMs, Tree, when } from './parts.ts';

const SHOWN_PLAYERS = 100;

function verdict(room: Detail): Child {
  const share = tickMs(room) / room.step_ms;
  return h(
    'p',
    { class: share > 0.5 ? 'bad' : 'dim' },
    `A tick takes ${tickMs(room).toFixed(2)} ms of its ${room.step_ms.toFixed(0)} ms step (${(share * 100).toFixed(1)}%). The slowest stage is ${slowest(room)}. `,
    `${room.skipped_ticks} ticks skipped, ${room.entity_count} entities.`,
  );
}

function stageTable({ stages }: Detail): Child {
  const most = Math.max(...stages.map((stage) => stage.p50_ms));
  const rows = stages.map(({ stage, p50_ms, p95_ms, max_ms }) => [
    stage,
    bar(p50_ms, most),
    ...[p50_ms, p95_ms, max_ms].map((ms) => ms.toFixed(2)),
  ]);
  return table(['Stage', '', '>Median', '>p95', '>Most'], rows, 'It has not ticked yet.');
}

function bandwidthTable({ bytes_per_s }: Detail): Child {
  const parts = Object.entries(bytes_per_s ?? {}).sort((one, other) => other[1] - one[1]);
  return table(
    ['Part', '', '>To all players'],
    parts.map(([name, rate]) => [name, bar(rate, parts[0]?.[1] ?? 0), `${bytes(rate)}/s`]),
    bytes_per_s ? 'Nothing is being sent.' : 'Measuring…',
  );
}

function eventTable({ events, world_tick, tick_rate }: Detail): Child {
  const rows = events.map(({ tick, seat, kind, detail }) => [
    minutes((world_tick - tick) / tick_rate),
    seat,
    h('span', { class: kind === 'refused' && 'bad' }, kind),
    h('p.wraps', null, detail),
  ]);
  return table(['>Ago', '>Seat', 'Event', 'Detail'], rows, 'Nothing has happened yet.');
}

export function roomPage(key: RoomKey): HTMLElement {
  const [actions, tree] = [actionsFor(key), new Tree()];
  const part = () => h('div');
  const [summary, buttons, stages, bandwidth, players, events, saves] = [
    part(),
    h('div.row.push'),
    part(),
    part(),
    part(),
    part(),
    part(),
  ];
  let last: Detail | null = null;
  const filter = h('input', {
    type: 'search',
    placeholder: 'Find a player',
    'aria-label': 'Find a player',
    oninput: () => showPlayers(),
  }) as HTMLInputElement;
  const map = new LiveMap(key.game, () => showPlayers());

  function showPlayers(): void {
    const found = (last?.links ?? []).filter(({ name, player }) =>
      `${name} ${player}`.toLowerCase().includes(filter.value.toLowerCase()),
    );
    const rows = found.slice(0, SHOWN_PLAYERS).map((sitter) => {
      const { seat, name, round_trip_ms, loss, player } = sitter;
      const choose = () => ((map.chosen = map.chosen === seat ? null : seat), showPlayers());
      return [
        seat,
        [
          button(name || 'no name', choose, seat === map.chosen ? '.link.own' : '.link'),
          sitter.class !== 'person' && h('span.dim', null, ` ${sitter.class}`),
        ],
        round_trip_ms === null ? h('span.bad', null, 'away') : `${round_trip_ms} ms`,
        loss === null ? '' : `${(loss * 100).toFixed(1)}%`,
        h(
          'div.row.end.tight',
          null,
          button('Kick', () => actions.kick(sitter), '.small'),
          player && button('Ban', () => actions.ban(sitter), '.small'),
        ),
      ];
    });
    show(
      players,
      table(['>Seat', 'Name', '>Round trip', '>Loss', ''], rows, 'Nobody.'),
      found.length > SHOWN_PLAYERS && h('p.dim', null, `and ${found.length - SHOWN_PLAYERS} more`),
    );
  }

  const legend = h(
    'p.dim',
    null,
    'Choose a player, here or in the list, to see their view radius and where their shots found a target after rewinding.',
  );
  const live = h(
    'div.columns',
    null,
    h('div.stack', null, card('Map', map.canvas, legend), card('Players', filter, players), tree.element),
    h('div.stack', null, card('Time by stage, ms', stages), card('Bandwidth', bandwidth), card('Last events', events)),
  );
  const page = h(
    'div.stack',
    null,
    h('div.row', null, h('h1', null, `${key.game} / ${key.name}`), buttons),
    summary,
    live,
    card('Saves', saves),
  );

  keepFresh(page, async () => {
    last = await api<Detail>(`rooms/${pathOf(key.game, key.name)}`).catch((error: unknown) => {
      if (error instanceof Refusal && error.reason === 'no_such_room') return null;
      throw error;
    });
    live.hidden = !last;
    show(summary, last ? verdict(last) : h('p.dim', null, 'This room is not awake.'));
    show(
      buttons,
      last ? [button('Notice', actions.notice), button('Close', actions.close)] : button('Wake', actions.wake),
    );
    if (!last) return 1_000;
    map.update(last);
    tree.update(last.resources, last.entities);
    show(stages, stageTable(last));
    show(bandwidth, bandwidthTable(last));
    show(events, eventTable(last));
    showPlayers();
    // A snapshot costs the room time by its size.
    return Math.min(1_000, 250 + last.entity_count);
  });
  keepFresh(page, async () => {
    const kept = await api<Save[]>('saves', { game: key.game, room: key.name }).catch(() => []);
    const rows = kept.map((save) => [
      save.number,
      save.kind,
      when(save.saved_at_ms),
      bytes(save.bytes),
      h(
        'div.row.end',
        null,
        button('Restore', () => actions.restore(save), '.small'),
      ),
    ]);
    show(saves, table(['>Save', 'Kind', 'Made', '>Size', ''], rows, 'There is none to restore.'));
    return 3_000;
  });
  return page;
}
