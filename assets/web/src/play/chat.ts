import type { Client, Protocol } from '../client/index.ts';
import { form, h, toast } from '../page/dom.ts';

const KEPT = 100;

export function chat<P extends Protocol>(client: Client<P>): HTMLElement {
  const lines = h('div.lines', { role: 'log' });
  (client as Client).onMessage('Line', (line) => {
    const { name, text, is_ai } = line as { name: string; text: string; is_ai: boolean };
    lines.append(h('p', null, h('b', null, h('bdi', null, name), is_ai && ' (AI)'), ' ', text));
    if (lines.children.length > KEPT) lines.firstChild?.remove();
    lines.scrollTop = lines.scrollHeight;
  });
  const say = ({ text }: Record<string, string>, element: HTMLFormElement) => {
    if (text) client.say(text).catch(toast);
    element.reset();
  };
  return h(
    'div.panel.chat',
    null,
    lines,
    form('.row', say, h('input', { name: 'text', placeholder: 'Say something', 'aria-label': 'Chat', maxlength: 200 })),
  );
}
