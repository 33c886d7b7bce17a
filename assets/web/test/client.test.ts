// The client in Node.js, against the real server.

import assert from 'node:assert/strict';
import { after, afterEach, before, test } from 'node:test';
import { Client, type Entity, type JoinOptions, type Pose, type Protocol, Replay } from '../src/client/index.ts';
import type { GameProtocol as Arena } from '../src/play/games/arena.protocol.ts';
import type { GameProtocol as Homestead } from '../src/play/games/homestead.protocol.ts';
import type { GameProtocol as Tabletop } from '../src/play/games/tabletop.protocol.ts';
import { Server, until } from './server.ts';

const server = new Server(
  '[games.arena]\nround = "6s"\nmatch_rounds = 1\nlobby_wait = "1s"\n[relays.board.collections.note]\n',
);
const clients: { leave(): void }[] = [];
const sockets: WebSocket[] = [];
globalThis.WebSocket = class extends WebSocket {
  constructor(url: string | URL) {
    super(url);
    sockets.push(this);
  }
};

before(() => server.start());
afterEach(() => clients.splice(0).forEach((client) => client.leave()));
after(() => server.remove());

function start<P extends Protocol>(game: string, options: Partial<JoinOptions>): Client<P> {
  const client = new Client<P>({ server: server.url, game, ...options });
  clients.push(client);
  return client;
}

async function join<P extends Protocol>(
  game: string,
  room: string,
  options: Partial<JoinOptions> = {},
): Promise<Client<P>> {
  const client = start<P>(game, { room, ...options });
  await client.ready;
  return client;
}

const at = (x: number): Pose => ({ position: [x, 1, 0], rotation: [0, 0, 0, 1] });
const piece = (client: Client<Tabletop>, kind: string) =>
  client.entities.filter((entity) => entity.get('Piece') === kind).sort((a, b) => a.id - b.id)[0]!;
const isAt = (entity: Entity<Tabletop> | null, x: number) => Math.abs((entity?.pose?.position[0] ?? NaN) - x) < 0.02;

test('refusals have their names', async () => {
  await assert.rejects(join('chess', 'a'), { reason: 'unknown_game', message: /crowd/ });
  await assert.rejects(join('crowd', 'a', { version: 'other' }), { reason: 'version_mismatch' });
  await assert.rejects(join('crowd', 'a', { identity: 'forged' }), { reason: 'bad_token' });
  const client = await join('tabletop', 'refusals');
  assert.throws(() => client.setInput(1), { reason: 'no_inputs' });
  assert.throws(() => client.write(client.body!, 'Piece', 'Die'), { reason: 'undeclared' });
  await assert.rejects(client.call('Shuffle', null), { reason: 'unknown_type' });
  await assert.rejects(client.call('Play', client.body!.id), { reason: 'not_owner' });
  await server.admin('kick', { game: 'tabletop', room: 'refusals', seat: client.seat, reason: 'enough' });
  assert.equal((await until(() => client.ending)).detail, 'enough');
});

test('a mistake of the caller is named', async () => {
  assert.throws(() => new Client({ game: 'crowd' }), /`server` must be/);
  await assert.rejects(
    join('crowd', 'a', { account: () => Promise.reject(new Error('signed out')) }),
    /`account` gave no token.*signed out/,
  );
  const client = await join('tabletop', 'mistakes');
  assert.throws(() => client.onMessage('Lime', () => undefined), { reason: 'unknown_type' });
});

test('leaving frees the seat at any stage, and a last word arrives', async () => {
  const [stayer, lines] = [await join<Tabletop>('tabletop', 'leaving'), [] as string[]];
  stayer.onMessage('Line', ({ text }) => lines.push(text));
  const seats = async () =>
    Object.keys((await server.admin<{ players: object }>('rooms/tabletop/leaving')).players).length;
  const isFreedSoon = async () => {
    const started = Date.now();
    await until(async () => (await seats()) === 1);
    assert.ok(Date.now() - started < 8_000, 'it was only freed by the server’s own timeout');
  };
  const talker = await join<Tabletop>('tabletop', 'leaving');
  void talker.say('bye');
  talker.leave();
  assert.equal(await until(() => lines[0]), 'bye');
  await isFreedSoon();

  const dropped = await join('tabletop', 'leaving');
  dropped.on('status', (status) => status === 'resuming' && dropped.leave());
  sockets.at(-1)!.close();
  await until(() => dropped.ending);
  await isFreedSoon();

  const [original, early] = [fetch, start('tabletop', { room: 'leaving' })];
  let isAnswered = false;
  globalThis.fetch = async (...request) => {
    globalThis.fetch = original;
    const response = await original(...request);
    early.leave();
    isAnswered = true;
    return response;
  };
  await until(() => isAnswered);
  await isFreedSoon();
});

test('a program that stalls keeps its link', async () => {
  const client = await join<Tabletop>('tabletop', 'stall');
  const drawn = client.call('Draw', null);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2_200);
  assert.equal(typeof (await drawn), 'number');
});

test('a claim, writes and a release in one go land in order', async () => {
  const [one, other] = [await join<Tabletop>('tabletop', 'order'), await join<Tabletop>('tabletop', 'order')];
  const pawn = piece(one, 'Pawn');
  const claimed = one.claim(pawn);
  for (const x of [1, 2, 3]) one.writePose(pawn, at(x));
  assert.ok(isAt(pawn, 3));
  await Promise.all([claimed, one.release(pawn)]);
  await until(() => isAt(other.entity(pawn.id), 3) && other.entity(pawn.id)?.owner === null && one.isCaughtUp);

  const refusals: string[] = [];
  one.on('writeRefused', (_, refusal) => refusals.push(refusal.reason));
  one.writePose(pawn, at(4));
  await until(() => refusals.length);
  assert.deepEqual([refusals, isAt(pawn, 3)], [['not_owner'], true]);
});

test('an owner is asked, and may refuse', async () => {
  const [one, other] = [await join<Tabletop>('tabletop', 'ask'), await join<Tabletop>('tabletop', 'ask')];
  await one.claim(piece(one, 'Coin'));
  await until(() => piece(other, 'Coin').owner === one.seat);
  await assert.rejects(other.claim(piece(other, 'Coin')), { reason: 'declined' });
  one.consent((entity, seat) => entity === piece(one, 'Coin') && seat === other.seat);
  await other.claim(piece(other, 'Coin'));
});

test('a spawn shows at once, takes the room’s amendment, and others hear of each change', async () => {
  const [one, other] = [await join<Tabletop>('tabletop', 'spawn'), await join<Tabletop>('tabletop', 'spawn')];
  const heard: unknown[] = [];
  other.onChange('Note', (text) => heard.push(text));
  other.onLeave((entity) => heard.push(entity.id));
  const note = one.spawn('Note', ' first ', { pose: at(2) });
  assert.deepEqual([note.get('Note'), note.owner, isAt(note, 2)], [' first ', one.seat, true]);
  await until(() => note.get('Note') === 'first' && heard.length === 1);
  one.write(note, 'Note', 'second');
  await until(() => heard.length === 2);
  one.despawn(note);
  await until(() => heard.length === 3 && !one.entity(note.id));
  assert.deepEqual(heard, ['first', 'second', note.id]);
});

test('a private value reaches only its owner, and a late joiner gets the chat so far', async () => {
  const one = await join<Tabletop>('tabletop', 'cards');
  const face = await one.call('Draw', null);
  await one.say('hello');
  const [other, lines] = [await join<Tabletop>('tabletop', 'cards'), [] as string[]];
  other.onMessage('Line', ({ text }) => lines.push(text));
  const card = (client: Client<Tabletop>) => until(() => client.entities.find((entity) => entity.has('Card')));
  assert.deepEqual(
    [(await card(one)).get('Face'), (await card(other)).get('Face'), await until(() => lines[0])],
    [face, undefined, 'hello'],
  );
});

test('messages arrive once and in order while both sockets keep dropping', async () => {
  const [one, other] = [await join('board', 'drops'), await join('board', 'drops')];
  const [heard, sent] = [[] as unknown[], [] as Promise<void>[]];
  other.onMessage('Raw', (bytes, from) => heard.push([bytes, from]));
  for (let number = 0; number < 30; number++) {
    sent.push(one.send('Raw', [number], 'All'));
    if (number % 10 !== 4) continue;
    sockets.splice(0).forEach((socket) => socket.close());
    await until(() => sockets.length === 2 && one.status === 'playing');
  }
  await Promise.all(sent);
  await until(() => heard.length >= 30);
  one.sendUnreliable('Raw', [30], { Seat: other.seat! });
  await until(() => heard.length > 30);
  assert.deepEqual(
    heard,
    Array.from({ length: 31 }, (_, number) => [[number], one.seat]),
  );
});

test('another player is drawn behind the newest frame, and moves between frames', async () => {
  const [walker, watcher] = [await join<Homestead>('homestead', 'drawn'), await join<Homestead>('homestead', 'drawn')];
  const seen = await until(() => watcher.entity(walker.body!.id));
  const way = seen.pose!.position[0] > 0 ? -1 : 1;
  const along = (pose: Pose | null) => pose!.position[0] * way;
  walker.setInput([60 * way, 0]);
  await until(() => {
    const [drawn, newest] = [along(seen.pose), along(seen.newestPose)];
    // No frame is read during this wait.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    return drawn < newest && along(seen.pose) > drawn && along(seen.newestPose) === newest;
  });
});

test('from a terminal, a notice reaches a player and a closed world is listed as asleep', async () => {
  const [client, told] = [await join('homestead', 'terminal'), [] as string[]];
  const rooms = (...args: string[]) => server.print('rooms', '--server', server.url, ...args);
  client.on('announcement', (text) => told.push(text));
  await rooms('notice', 'homestead', 'terminal', 'back soon');
  assert.equal(await until(() => told[0]), 'back soon');
  const metrics = await (await fetch(`${server.url}/metrics`)).text();
  assert.match(metrics, /heronry_tick_seconds_count\{game="homestead"\} [1-9]/);
  assert.match(metrics, /heronry_payload_bytes_total\{game="homestead"\} [1-9]/);
  await rooms('close', 'homestead', 'terminal');
  await until(async () => /homestead +terminal/.test(await rooms('asleep')));
});

test('a large value arrives whole', async () => {
  const [one, other] = [await join('board', 'large'), await join('board', 'large')];
  const record = { collection: 'note', json: JSON.stringify('x'.repeat(3_000)) };
  const { id } = one.spawn('Record', record);
  assert.deepEqual(await until(() => other.entity(id)?.get('Record')), record);
});

test('a predicted body runs ahead of the room and ends where the room has it, and a restart keeps the seat', async () => {
  const client = await join<Homestead>('homestead', 'walk');
  const x = (pose: Pose | null | undefined) => pose?.position[0] ?? NaN;
  const [start, seat] = [x(client.body?.pose), client.seat];
  const way = start > 0 ? -1 : 1;
  client.predict(({ pose, input, seconds }) => (pose.position[0] += ((input?.[0] ?? 0) / 127) * 6 * seconds));
  client.setInput([127 * way, 0]);
  await until(() => (x(client.body?.newestPose) - start) * way > 2);
  await until(() => (x(client.body?.pose) - x(client.body?.newestPose)) * way > 0.05);
  client.setInput([0, 0]);
  await until(
    () => client.body?.velocity[0] === 0 && Math.abs(x(client.body.pose) - x(client.body.newestPose)) < 0.005,
  );
  assert.ok(client.roundTripMs! > 0);

  await server.halt('SIGTERM');
  await until(() => client.status === 'resuming');
  await server.start();
  await until(() => client.status === 'playing');
  assert.equal(client.seat, seat);
  assert.ok((x((await until(() => client.body)).pose) - start) * way > 2);
});

test('a queue leads to a match, each pulse counts once, and its replay reads as the server exports it', async () => {
  const [client, statuses, shots] = [start<Arena>('arena', { queue: '' }), [] as string[], [] as number[]];
  client.on('status', (status) => statuses.push(status));
  client.onMessage('ShotResult', ({ number }) => number > 0 && shots.push(number));
  await client.ready;
  assert.deepEqual(statuses, ['queued', 'playing']);
  await until(() => client.resource('Round')?.phase === 'Playing');
  // A press counts only in the round that its player is looking at, and the view runs behind.
  const begun = client.viewTick + 10;
  await until(() => client.viewTick > begun);
  client.setInput({ walk: [60, 0], aim: null });
  // A player takes over the body of a bot, which may have fired.
  const weapon = () => client.body!.get('Weapon')!;
  const numbers = [1, 2].map((count) => weapon().shots + count);
  for (const number of numbers) {
    await until(() => weapon().reloading === 0);
    client.pulse({ Fire: ['Rifle', [0, 1, 0]] });
    await until(() => weapon().shots === number && shots.includes(number));
  }
  assert.deepEqual(shots, numbers);

  const find = async () =>
    (await server.admin<{ id: string; kind: string; is_running: boolean }[]>('replays')).find(
      (each) => each.kind === 'match' && !each.is_running,
    );
  const { id } = await until(find);
  const file = new Uint8Array(await (await fetch(`${server.url}/replays/${id}`)).arrayBuffer());
  const [played, sought] = [await Replay.fetch<Arena>(server.url, id), new Replay<Arena>(file)];
  type Line = { tick: number; entities: { id: number; position?: number[]; components: { Health?: number } }[] };
  const lines = (await server.print('replay', 'export', id))
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line) as Line);
  assert.ok(lines.length > 100);
  for (const { tick, entities } of lines.filter((_, at) => at % 17 === 0)) {
    played.advance((tick - played.viewTick - 1e-6) / played.tickRate);
    sought.seek(tick);
    for (const replay of [played, sought]) {
      assert.equal(replay.entities.length, entities.length);
      for (const { id, position = [], components } of entities) {
        assert.equal(replay.entity(id)?.get('Health'), components.Health);
        position.forEach((part, axis) =>
          assert.ok(Math.abs(part - replay.entity(id)!.newestPose!.position[axis]!) < 2e-3),
        );
      }
    }
  }
  const cut = new Replay(file.subarray(0, -5));
  assert.ok(cut.damage && cut.lastTick < played.lastTick);
  assert.throws(() => new Replay(file.with(40, file[40]! ^ 1)), { reason: 'bad_replay' });
});
