// The real binary on loopback, for the tests.

import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const ROOT = resolve(import.meta.dirname, '../../..');
export const PROGRAM =
  process.env.HERONRY_PROGRAM ?? resolve(ROOT, process.env.CARGO_TARGET_DIR ?? 'target', 'debug/heronry');
export const HOSTILE = '<img src=x onerror="window.hacked=1">';

/** Waits for as long as a loaded machine may need. */
export async function until<T>(find: () => T | Promise<T>): Promise<Exclude<NonNullable<T>, false>> {
  for (const end = Date.now() + 30_000; Date.now() < end; await sleep(10)) {
    const found = await find();
    if (found) return found as Exclude<NonNullable<T>, false>;
  }
  throw new Error(`it never happened: ${find.toString()}`);
}

export class Server {
  url = '';
  /** What it has printed. */
  output = '';
  private readonly folder = mkdtempSync(join(tmpdir(), 'heronry-'));
  private readonly children: ChildProcess[] = [];
  private address = '127.0.0.1:0';

  constructor(
    config = '',
    private readonly command = 'serve',
    private readonly program = PROGRAM,
  ) {
    writeFileSync(join(this.folder, 'heronry.toml'), config);
  }

  get token(): string {
    return readFileSync(join(this.folder, 'heronry-data/admin-token'), 'utf8').trim();
  }

  /** It takes the same port again after `halt`. */
  async start(): Promise<this> {
    const child = this.run(this.command, '--config', 'heronry.toml', '--http', this.address, '--udp', '127.0.0.1:0');
    child.stdout.on('data', (part) => (this.output += String(part)));
    const [line] = (await once(createInterface(child.stderr), 'line')) as [string];
    this.address = /http=(\S+)/.exec(line)?.[1] ?? '';
    if (!this.address) throw new Error(line);
    this.url = `http://${this.address}`;
    return this;
  }

  /** They play over UDP until the server is halted. */
  bots(...flags: string[]): void {
    this.run('bots', '--server', this.url, '--seconds', '300', ...flags).stdout.resume();
  }

  async admin<T>(route: string, body?: object): Promise<T> {
    const headers = { authorization: `Bearer ${this.token}`, 'content-type': 'application/json' };
    const response = await fetch(`${this.url}/admin/api/${route}`, {
      headers,
      method: body ? 'POST' : 'GET',
      body: JSON.stringify(body),
    });
    return (await response.json()) as T;
  }

  /** Runs a command in the server's folder, and gives what it prints. */
  async print(...args: string[]): Promise<string> {
    return Buffer.concat((await this.run(...args).stdout.toArray()) as Buffer[]).toString();
  }

  async halt(signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    await Promise.all(this.children.splice(0).map(async (child) => child.kill(signal) && (await once(child, 'exit'))));
  }

  async remove(): Promise<void> {
    await this.halt();
    rmSync(this.folder, { recursive: true });
  }

  private run(...args: string[]) {
    const child = spawn(this.program, args, { cwd: this.folder, stdio: ['ignore', 'pipe', 'pipe'] });
    this.children.push(child);
    return child;
  }
}
