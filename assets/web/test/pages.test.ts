// The pages in Chromium, against the real server. `SCREENSHOTS=folder` keeps a picture of each at two sizes.

import assert from 'node:assert/strict';
import { after, afterEach, before, test } from 'node:test';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import type { Client } from '../src/client/index.ts';
import { HOSTILE, Server, until } from './server.ts';

/** The play page's. */
declare const client: Client;

const PHONE = { viewport: { width: 390, height: 780 }, hasTouch: true, isMobile: true, deviceScaleFactor: 2 };
const DESKTOP = { viewport: { width: 1280, height: 800 } };

const server = new Server(
  '[games.crowd]\nseats = 60\n[games.homestead]\nseats = 12\n[games.arena]\nseats = 10\nround = "8s"\nlobby_wait = "1s"\n',
  'demo',
);
const problems: string[] = [];
let browser: Browser;

before(async () => {
  [browser] = await Promise.all([
    chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium' }),
    server.start(),
  ]);
});
afterEach(async () => {
  for (const context of browser.contexts()) {
    for (const page of context.pages())
      assert.deepEqual(await page.evaluate(() => ['hacked' in window, document.querySelector('img[src=x]')]), [
        false,
        null,
      ]);
    await context.close();
  }
  assert.deepEqual(problems.splice(0), []);
});
after(() => Promise.all([browser.close(), server.remove()]));

/** A script's error, a breach of the policy or a request to another host fails the test. */
async function open(path: string, options: BrowserContextOptions = DESKTOP, beside?: Page): Promise<Page> {
  const page = await (beside?.context() ?? (await browser.newContext(options))).newPage();
  page.on('pageerror', (error) => problems.push(error.stack ?? error.message));
  page.on('console', (message) => /Content Security|Trusted/.test(message.text()) && problems.push(message.text()));
  page.on('request', (request) => request.url().startsWith(server.url) || problems.push(request.url()));
  await page.goto(new URL(path, server.url).href);
  return page;
}

const seated = (page: Page) =>
  until(() => page.evaluate(() => 'client' in window && client.status === 'playing' && client.body?.id));
const where = (page: Page, id: number) => page.evaluate((id) => client.entity(id)?.pose?.position, id);

async function play(game: string, name: string, options = DESKTOP, room?: string): Promise<Page> {
  const page = await open('/', options);
  await page.getByLabel('Your name').evaluate((input) => input.removeAttribute('maxlength'));
  await page.getByLabel('Your name').fill(name);
  await (room
    ? page.goto(`${server.url}/?game=${game}&room=${encodeURIComponent(room)}`)
    : page.getByLabel(`Play ${game}`).click());
  await page.locator('.panel h2').waitFor();
  await seated(page);
  return page;
}

async function moves(watcher: Page, id: number): Promise<void> {
  const from = await until(() => where(watcher, id));
  await until(async () => (await where(watcher, id))?.some((part, axis) => Math.abs(part - from[axis]!) > 0.8));
}

/** Each fits its window's width. */
async function look(page: Page, name: string): Promise<void> {
  const own = page.viewportSize()!;
  for (const [size, { viewport }] of Object.entries({ desktop: DESKTOP, phone: PHONE })) {
    await page.setViewportSize(viewport);
    assert.ok(
      await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
      `${name} is too wide for a ${size}`,
    );
    if (!process.env.SCREENSHOTS) continue;
    await page.waitForTimeout(400);
    await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${size}.png`, fullPage: true, scale: 'css' });
  }
  await page.setViewportSize(own);
}

test('two tabs and UDP bots in one room see each other move', async () => {
  await look(await open('/'), 'lobby');
  server.bots('--game', 'crowd', '--room', 'both', '--count', '30', '--transport', 'udp');
  const one = await play('crowd', 'one', DESKTOP, 'both');
  await one.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await one.getByRole('button', { name: 'Share' }).click();
  const other = await open(await until(() => one.evaluate(() => navigator.clipboard.readText())), DESKTOP, one);
  const bodies = [await seated(one), await seated(other)] as const;
  await one.keyboard.down('KeyW');
  await moves(other, bodies[0]);
  await one.keyboard.up('KeyW');
  await other.locator('.panel h2').waitFor();
  await other.mouse.move(640, 200);
  await other.mouse.down();
  await moves(one, bodies[1]);
  for (const page of [one, other])
    await moves(
      page,
      await until(() =>
        page.evaluate(
          (own) => client.entities.find((entity) => entity.isBody && !own.includes(entity.id))?.id,
          [...bodies],
        ),
      ),
    );
  await one.getByText(/\d+ ms · [\d.]+ k?B\/s/).waitFor();
  await look(one, 'crowd');
});

test('a tab that loses its socket resumes, and so does one that is reloaded or frozen', async () => {
  const page = await open('/');
  await page.addInitScript(() => {
    const send = WebSocket.prototype.send.call.bind(Reflect.get(WebSocket.prototype, 'send'));
    WebSocket.prototype.send = function (data) {
      Object.assign(window, { socket: this });
      send(this, data);
    };
  });
  await page.getByLabel('Play homestead').click();
  const body = await seated(page);
  type Room = { events: { kind: string; tick: number }[] };
  const lastResume = async () =>
    (await server.admin<Room>('rooms/homestead/demo')).events.find(({ kind }) => kind === 'resumed')?.tick ?? 0;
  const upsets = [
    () => until(() => page.evaluate('window.socket && (socket.close(), true)')),
    () => page.reload().then(() => page.locator('.panel h2').waitFor()),
    // As a locked phone does, for longer than the server waits.
    () => page.evaluate('for (const end = Date.now() + 6000; Date.now() < end; );'),
  ];
  for (const upset of upsets) {
    const before = await lastResume();
    await upset();
    await until(async () => (await lastResume()) > before);
    assert.equal(await seated(page), body);
  }
  await page.keyboard.down(((await where(page, body))?.[0] ?? 0) > 0 ? 'ArrowLeft' : 'ArrowRight');
  await moves(page, body);
  await look(page, 'homestead');
});

test('on a phone a drag moves and a tap fires', async () => {
  const page = await play('arena', HOSTILE, PHONE);
  const touch = await page.context().newCDPSession(page);
  await touch.send('Input.dispatchTouchEvent', { type: 'touchStart', touchPoints: [{ x: 150, y: 500 }] });
  await touch.send('Input.dispatchTouchEvent', { type: 'touchMove', touchPoints: [{ x: 200, y: 470 }] });
  await moves(page, await seated(page));
  await touch.send('Input.dispatchTouchEvent', { type: 'touchEnd', touchPoints: [] });
  await until(
    async () => (
      await page.touchscreen.tap(300, 300),
      page.evaluate(() => (client.body?.get('Weapon') as { shots: number }).shots)
    ),
  );
  await page.locator('.panel').getByText(HOSTILE).waitFor();
  await look(page, 'arena');
});

test('at the table, names, chat and notes stay text, and a dragged piece moves for others', async () => {
  const [one, other] = [
    await play('tabletop', HOSTILE, DESKTOP, HOSTILE),
    await play('tabletop', 'other', DESKTOP, HOSTILE),
  ];
  await one.getByLabel('Chat').fill(HOSTILE);
  await one.keyboard.press('Enter');
  await other.getByRole('log').getByText(`${HOSTILE} ${HOSTILE}`).waitFor();
  await one.getByRole('button', { name: 'Note' }).click();
  await one.getByLabel('Text').fill(HOSTILE);
  await one.keyboard.press('Enter');
  await until(() => other.evaluate((text) => client.entities.some((entity) => entity.get('Note') === text), HOSTILE));
  await other.getByRole('button', { name: 'Draw' }).click();
  await other.locator('.face').waitFor();

  // The first pawn is half a metre below the middle, and the canvas shows 12.4 m.
  const [x, y] = [640, 52 + 374 + 374 / 12.4];
  await one.mouse.move(x, y);
  await one.mouse.down();
  await one.mouse.move(x - 200, y, { steps: 5 });
  await one.mouse.up();
  await until(() =>
    other.evaluate(() =>
      client.entities.some(
        (entity) => entity.get('Piece') === 'Pawn' && entity.pose!.position[0] < -3 && entity.owner === null,
      ),
    ),
  );
  await look(other, 'tabletop');
});

test('the dashboard signs in, shows a room, kicks a player and scrubs a replay', async () => {
  const link = await until(() => /Dashboard: (\S+)/.exec(server.output)?.[1]);
  const [player, page] = [await play('arena', HOSTILE), await open(link)];
  await page.getByRole('link', { name: 'arena / demo' }).waitFor();
  assert.ok(!page.url().includes('#'));
  await look(page, 'rooms');
  await page.getByRole('link', { name: 'arena / demo' }).click();
  for (const name of ['physics', 'Weapon', 'joined']) await page.getByRole('cell', { name }).first().waitFor();
  await page.getByLabel('Search', { exact: true }).fill('onerror connected');
  await page.locator('.tree summary').first().click();
  await page.locator('.tree details details').getByText('onerror').first().waitFor();
  await page.getByLabel('Search', { exact: true }).fill('');
  await page.getByRole('button', { name: /^bot-/ }).first().click();
  await look(page, 'room');

  await page.getByRole('button', { name: 'Notice' }).click();
  await page.getByLabel('Notice').fill(HOSTILE);
  await page.getByRole('button', { name: 'Send' }).click();
  await player.getByRole('status').getByText(HOSTILE).waitFor();
  await page.getByLabel('Find a player').fill('onerror');
  await page
    .getByRole('row', { name: HOSTILE })
    .filter({ hasNotText: 'away' })
    .getByRole('button', { name: 'Kick' })
    .click();
  await page.getByLabel('Reason').fill(HOSTILE);
  await page.getByRole('dialog').getByRole('button', { name: 'Kick' }).click();
  await player.getByText(`removed from the room: ${HOSTILE}`).waitFor();
  await look(player, 'kicked');

  await page.getByRole('link', { name: 'Replays' }).click();
  const clip = page
    .getByRole('row')
    .filter({ has: page.getByRole('cell', { name: 'clip', exact: true }) })
    .getByRole('link')
    .first();
  await clip.waitFor();
  await look(page, 'replays');
  await clip.click();
  const [scrub, states] = [page.getByLabel('Position'), [] as (string | null)[]];
  const [first, last] = [Number(await scrub.getAttribute('min')), Number(await scrub.getAttribute('max'))];
  for (const tick of [last - 5, first + 5, last - 5]) {
    await scrub.fill(String(tick));
    await page.getByText(`tick ${tick}`).waitFor();
    states.push(await page.locator('canvas').evaluate((canvas: HTMLCanvasElement) => canvas.toDataURL()));
  }
  assert.ok(states[0] !== states[1] && states[0] === states[2]);
  await look(page, 'replay');

  const second = await open(link);
  await second.getByText('That link has been used').waitFor();
  await look(second, 'sign-in');
  await second.getByLabel('Admin token').fill(server.token);
  await second.keyboard.press('Enter');
  await second.getByRole('button', { name: 'Sign out' }).click();
  await second.getByLabel('Admin token').waitFor();
});

test('the dashboard bans a player, closes a room and restores it', async () => {
  const [player, page] = [await play('homestead', 'cheat', DESKTOP, HOSTILE), await open('/admin')];
  const confirm = (name: string) => page.getByRole('dialog').getByRole('button', { name }).click();
  await page.getByLabel('Admin token').fill(server.token);
  await page.keyboard.press('Enter');
  await page.getByRole('link', { name: `homestead / ${HOSTILE}` }).click();
  await page.getByRole('button', { name: 'Ban' }).click();
  await confirm('Ban');
  await player.getByText('banned until').waitFor();
  await page.getByRole('button', { name: 'Close' }).click();
  await confirm('Close');
  await page.getByText('This room is not awake.').waitFor();
  await page.getByRole('button', { name: 'Restore' }).first().click();
  await confirm('Restore');
  await confirm('Restore anyway');
  await page.getByText('The room is restored.').waitFor();
});
