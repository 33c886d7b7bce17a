// Server CPU for each write, call or message of 32 bytes. Every client makes ten a second.
// usage: node talk.mjs writes|calls|messages PLAYERS ROOMS SECONDS
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';

const [act, ...numbers] = process.argv.slice(2);
const [players, rooms, seconds] = numbers.map(Number);
const isSecure = process.env.TLS === '1';
const port = 25671;

async function play() {
  const { Client } = await import('@colyseus/sdk');
  const sdk = new Client(`${isSecure ? 'wss' : 'ws'}://127.0.0.1:${port}`);
  const seats = [];
  while (seats.length < players * rooms) {
    const seat = await sdk.joinOrCreate('talk');
    seat.onMessage(0, () => {});
    seats.push(seat);
  }
  let step = 0;
  setInterval(() => {
    step++;
    for (let index = step % 10; index < seats.length; index += 10) {
      seats[index].send(0, String(step).padStart(32, '0'));
    }
  }, 10);
  process.send('seated');
}

async function serve() {
  const { Server, Room } = await import('@colyseus/core');
  const { WebSocketTransport } = await import('@colyseus/ws-transport');
  const { schema, t } = await import('@colyseus/schema');
  const State = schema({ texts: t.map('string') }, 'State');
  let handled = 0;
  class Talk extends Room {
    maxClients = players;
    onCreate() {
      if (act === 'writes') this.state = new State();
      const handle = {
        writes: (client, text) => this.state.texts.set(client.sessionId, text),
        calls: (client, text) => client.send(0, text),
        messages: (client, text) => this.broadcast(0, text, { except: client }),
      }[act];
      this.onMessage(0, (client, text) => {
        handled++;
        handle(client, text);
      });
    }
  }
  const secure = () => createServer({ key: readFileSync('key.pem'), cert: readFileSync('cert.pem') });
  const transport = new WebSocketTransport(isSecure ? { server: secure() } : {});
  const server = new Server({ transport, greet: false, gracefullyShutdown: false });
  server.define('talk', Talk);
  await server.listen(port, '127.0.0.1');
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: 'cert.pem' };
  const clients = fork(process.argv[1], process.argv.slice(2), { env });
  process.on('exit', () => clients.kill());
  await once(clients, 'message');
  await sleep(3000);
  const [before, first] = [process.cpuUsage(), handled];
  await sleep(seconds * 1000);
  const { user, system } = process.cpuUsage(before);
  const count = handled - first;
  console.log(JSON.stringify({ per_second: count / seconds, cpu_us_each: (user + system) / count }));
  process.exit(0);
}

await (process.send ? play() : serve());
