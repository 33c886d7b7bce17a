// The play page: pick a game, then play it. The address names the game and the room, so it can be shared.

import { Client, type JoinOptions, type Protocol, Refusal } from '../client/index.ts';
import type { Description } from '../client/protocol.ts';
import { requestJson } from '../client/refusal.ts';
import { ask, brand, button, bytes, type Child, form, h, show, toast } from '../page/dom.ts';
import { fetchMaps } from '../page/ground.ts';
import { Painter } from '../page/painter.ts';
import { Controls } from './controls.ts';
import type { Playing, Stage } from './game.ts';
import { arena } from './games/arena.ts';
import { crowd } from './games/crowd.ts';
import { homestead } from './games/homestead.ts';
import { other } from './games/other.ts';
import { tabletop } from './games/tabletop.ts';

/** `mark` is a type that tells the shipped game from a team's own of that name. */
const SHIPPED = new Map<string, { about: string; mark: string; start: (stage: never) => Playing }>([
  ['crowd', { about: 'Cross the lane among hundreds of runners.', mark: 'Lane', start: crowd }],
  ['arena', { about: 'A shooter with rounds, rockets and cover, seen from above.', mark: 'Rocket', start: arena }],
  ['tabletop', { about: 'Pieces, private cards, notes and chat on a shared table.', mark: 'Piece', start: tabletop }],
  [
    'homestead',
    { about: 'Gather and give coins in a world that is still there tomorrow.', mark: 'Purse', start: homestead },
  ],
]);
const NAME_KEY = 'heronry name';

const address = (query: Record<string, string | null>) =>
  `/?${new URLSearchParams(Object.entries(query).filter((pair): pair is [string, string] => pair[1] !== null))}`;

async function lobby(): Promise<void> {
  const { games, room } = await requestJson<{ games: { name: string; queues: string[] }[]; room: string | null }>(
    '/games',
  );
  const oninput = (event: Event) => localStorage.setItem(NAME_KEY, (event.target as HTMLInputElement).value);
  const cards = games.map(({ name: game, queues }) =>
    h(
      'section.card.stack',
      null,
      h('h2', null, game),
      h('p.dim.grow', null, SHIPPED.get(game)?.about ?? 'Take a seat and look around.'),
      h(
        'div.row',
        null,
        h('a.button.primary', { href: address({ game, room }), 'aria-label': `Play ${game}` }, 'Play'),
        queues.map((queue) => h('a.button', { href: address({ game, queue }) }, `Queue: ${queue}`)),
      ),
    ),
  );
  document.body.replaceChildren(
    h('header', null, brand('/'), h('a.push', { href: '/admin' }, 'Dashboard')),
    h(
      'main.narrow.stack',
      null,
      h('h1', null, 'Pick a game'),
      form(
        '',
        () => undefined,
        h(
          'label',
          null,
          'Your name',
          h('input', { maxlength: 32, placeholder: 'guest', value: localStorage.getItem(NAME_KEY) ?? '', oninput }),
        ),
      ),
      h('div.cards', null, cards),
    ),
  );
}

function curtain(client: Client): Child {
  const words = {
    joining: 'Joining…',
    queued: 'Looking for a match…',
    in_line: `The room is full. You are number ${client.place} in line.`,
    resuming: 'Reconnecting…',
  };
  if (client.status === 'playing') return null;
  const actions = h(
    'div.row',
    null,
    client.ending && button('Play again', () => location.reload(), '.primary'),
    h('a.button', { href: '/', onclick: () => client.leave() }, 'All games'),
  );
  return h(
    'div.card.stack',
    { role: 'alert' },
    h('h2', null, client.status === 'ended' ? 'Not playing' : words[client.status]),
    client.ending && h('p', null, client.ending.message),
    actions,
  );
}

async function play(game: string, query: URLSearchParams): Promise<void> {
  const [{ types, topics }, maps] = await Promise.all([
    requestJson<Description>(`/schema/${encodeURIComponent(game)}`),
    fetchMaps(game),
  ]);
  const options: JoinOptions = {
    game,
    room: query.get('room') ?? undefined,
    queue: query.get('queue') ?? undefined,
    name: localStorage.getItem(NAME_KEY) || 'guest',
    // Each tab is a player of its own, except where a player has something to keep.
    keep: game === 'homestead' ? 'browser' : 'tab',
  };
  const client = new Client(options);
  // For the browser's console.
  Object.assign(window, { client });
  const share = async () => {
    const link = new URL(address({ game, room: client.room }), location.href).href;
    if (!isSecureContext) return void (await ask('Share this room', 'Done', { link: ['Link', link] }));
    await navigator.clipboard.writeText(link);
    toast('The link to this room is copied.');
  };
  const [canvas, title, meters, panel, side, tools, cover] = [
    'canvas',
    'span.title',
    'span.meters.push',
    'div.panel',
    'aside',
    'div.tools',
    'div.curtain',
  ].map((tag) => h(tag)) as [
    HTMLCanvasElement,
    HTMLElement,
    HTMLElement,
    HTMLElement,
    HTMLElement,
    HTMLElement,
    HTMLElement,
  ];
  const home = Object.assign(brand('/'), { onclick: () => client.leave() });
  document.title = `${game} · Heronry`;
  document.body.className = 'playing';
  document.body.replaceChildren(
    h(
      'header',
      null,
      home,
      title,
      meters,
      button('Share', () => void share().catch(toast)),
    ),
    h('div.stage', null, canvas, side, tools, cover),
  );
  client.on('status', () => show(cover, curtain(client)));
  for (const event of ['notice', 'announcement'] as const) client.on(event, toast);
  show(cover, curtain(client));
  await client.ready.catch(() => undefined);
  if (client.ending) return;

  const [painter, shipped] = [new Painter(canvas), SHIPPED.get(game)];
  const stage: Stage<Protocol> = { client, painter, controls: new Controls(painter), maps };
  const playing =
    types.some(({ name }) => name === shipped?.mark) && shipped
      ? shipped.start(stage as never)
      : other(
          stage,
          topics.map(({ schema }) => schema.name),
        );
  side.append(panel, playing.extra ?? '');
  painter.animate(() => playing.draw());
  const counts = [{ at: performance.now(), bytes: client.bytesReceived }];
  const refresh = () => {
    const now = { at: performance.now(), bytes: client.bytesReceived };
    const [then = now] = counts.push(now) > 10 ? counts.splice(0, 1) : counts;
    const trip = client.roundTripMs === null ? '–' : Math.round(client.roundTripMs);
    show(title, `${game} · ${client.room}`);
    show(meters, `${trip} ms · ${bytes(((now.bytes - then.bytes) * 1000) / (now.at - then.at || 1))}/s`);
    show(panel, playing.panel());
    show(
      tools,
      h('div.row', null, playing.tools?.()),
      h('p.dim', null, playing.hints[Number(matchMedia('(pointer: coarse)').matches)]),
    );
  };
  refresh();
  setInterval(refresh, 200);
}

const query = new URLSearchParams(location.search);
const game = query.get('game');
(game === null ? lobby() : play(game, query)).catch((error: unknown) => {
  if (!(error instanceof Refusal)) throw error;
  document.body.replaceChildren(
    h('header', null, brand('/')),
    h(
      'main.narrow.stack',
      null,
      h('h1', null, 'Not playing'),
      h('p', null, error.message),
      h('a', { href: '/' }, 'All games'),
    ),
  );
});
