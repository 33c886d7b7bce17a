// The dashboard: signs in, then shows the page that the address names after its `#`.

import type { Refusal } from '../client/index.ts';
import { request } from '../client/refusal.ts';
import { brand, button, form, h, show } from '../page/dom.ts';
import { api } from './api.ts';
import { report } from './parts.ts';
import { replayPage, replaysPage } from './replays.ts';
import { roomPage } from './room.ts';
import { roomsPage } from './rooms.ts';

const signIn = (secret = '') => request('/admin/sign-in', { secret });

function signInPage(problem: string): void {
  const note = h('p.bad', { role: 'alert' }, problem);
  const refused = (error: Refusal) =>
    show(note, error.reason === 'unauthorized' ? 'That is not the token.' : error.message);
  document.body.replaceChildren(
    h('header', null, brand('/')),
    h(
      'main.slim',
      null,
      form(
        '.card.stack',
        ({ secret }) => void signIn(secret).then(dashboard, refused),
        h('h1', null, 'Sign in'),
        h(
          'label',
          null,
          'Admin token',
          h('input', { name: 'secret', type: 'password', required: true, autofocus: true }),
        ),
        h('p.dim', null, 'It is in the file admin-token in the server’s data folder.'),
        note,
        h('button.primary', null, 'Sign in'),
      ),
    ),
  );
}

function dashboard(): void {
  const main = h('main');
  const signOut = button('Sign out', () => void api('sign-out', {}).then(() => location.reload(), report), '.push');
  document.body.replaceChildren(
    h('header', null, brand('/'), h('a', { href: '#/' }, 'Rooms'), h('a', { href: '#/replays' }, 'Replays'), signOut),
    main,
  );
  const route = async () => {
    const { hash } = location;
    const [, page, first = '', second = ''] = hash.split('/').map(decodeURIComponent);
    main.replaceChildren();
    const shown =
      page === 'room'
        ? roomPage({ game: first, name: second })
        : page === 'replay'
          ? await replayPage(first)
          : page === 'replays'
            ? replaysPage()
            : roomsPage();
    if (location.hash === hash) main.replaceChildren(shown);
  };
  window.onhashchange = () => void route().catch(report);
  route().catch(report);
}

async function start(): Promise<void> {
  const code = /^#(\w+)$/.exec(location.hash)?.[1];
  if (code) {
    history.replaceState(null, '', '/admin');
    // If the link is spent, this browser may be the one that spent it.
    await signIn(code).catch(() => undefined);
  }
  await api('rooms').then(dashboard, (error: Refusal) => {
    signInPage(
      error.reason !== 'unauthorized' ? error.message : code ? 'That link has been used. Sign in with the token.' : '',
    );
  });
}

void start();
