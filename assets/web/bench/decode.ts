// Times the decoding of one player's frames in a crowd of 1,000, beside Colyseus's decoder on its own.
// Build the release binary, then: HERONRY_PROGRAM=$PWD/../../target/release/heronry npm run bench

import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { Pulses } from '../src/client/packet.ts';
import { compileSchema, type Description } from '../src/client/protocol.ts';
import { join } from '../src/client/index.ts';
import { Session } from '../src/client/session.ts';
import { View } from '../src/client/view.ts';
import { RELIABLE, UNRELIABLE, type Welcome } from '../src/client/wire.ts';
import { Server, until } from '../test/server.ts';

const RUNS = 41;

const heard: { at: number; bytes: Uint8Array }[] = [];
globalThis.WebSocket = class extends WebSocket {
  constructor(url: string | URL) {
    super(url);
    this.addEventListener('message', ({ data }) =>
      heard.push({ at: performance.now() / 1000, bytes: new Uint8Array(data as ArrayBuffer) }),
    );
  }
};

const server = await new Server().start();
const seat = async (count: number, total: number) => {
  server.bots('--game', 'crowd', '--room', 'a', '--count', String(count));
  await until(
    async () => Object.keys((await server.admin<{ players: object }[]>('rooms'))[0]?.players ?? {}).length === total,
  );
};
// The seat in the middle has a full view.
await seat(500, 500);
const client = await join({ server: server.url, game: 'crowd', room: 'a' });
await seat(499, 1_000);
await sleep(5_000);
const warm = heard.length;
await sleep(10_000);
client.leave();
const schema = compileSchema((await (await fetch(`${server.url}/schema/crowd`)).json()) as Description);
await server.remove();

const first = heard.find(({ bytes }) => bytes[0] === RELIABLE)!;
const { Welcome: welcome } = schema.fromRoom.decode(first.bytes.subarray(1)) as { Welcome: Welcome };
const framesOf = (part: typeof heard) => part.filter(({ bytes }) => bytes[0] === UNRELIABLE);
const [early, timed] = [framesOf(heard.slice(0, warm)), framesOf(heard.slice(warm))];
let visible = 0;
const times = Array.from({ length: RUNS }, () => {
  const view = Object.assign(new View(), { types: schema.types });
  const session = new Session(welcome, view, new Pulses(0), first.at);
  const read = ({ at, bytes }: (typeof heard)[number]) => {
    session.readFrame(at, bytes.subarray(1));
    view.changes = [];
  };
  early.forEach(read);
  const [tick, started] = [view.tick, performance.now()];
  timed.forEach(read);
  visible = [...view.entities.values()].filter((entity) => entity.isBody).length;
  return ((performance.now() - started) * 1000) / (view.tick - tick);
});
const ours = times.sort((one, other) => one - other)[RUNS >> 1]!;
const peer = JSON.parse(
  execFileSync('../../benches/peers/run', ['colyseus-decode', '1000', '1', '200'], { encoding: 'utf8' }),
) as { decode_us: number; decoded: number; node: string };
console.log(`| Decoder | µs for a tick's frame | In view | Node.js |\n|---|--:|--:|---|`);
console.log(
  `| Heronry | ${ours.toFixed(1)} | ${visible} | ${process.version} |\n| Colyseus | ${peer.decode_us} | ${peer.decoded} | ${peer.node} |`,
);
