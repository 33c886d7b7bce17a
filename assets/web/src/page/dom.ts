// Builds elements. A string is always a text node, so nothing that a player types can become markup.

export type Child = Node | string | number | null | undefined | false | Child[];
type Props = Record<string, string | number | boolean | ((event: Event) => void) | undefined>;

const nodes = (children: Child[]): (Node | string)[] =>
  children.flatMap((child) =>
    Array.isArray(child) ? nodes(child) : child instanceof Node ? child : child || child === 0 ? String(child) : [],
  );

/** `tag` may end in classes, as in `div.card.wide`. A function is a handler, such as `onclick`. */
export function h(tag: string, props: Props | null = null, ...children: Child[]): HTMLElement {
  const [name = 'div', ...classes] = tag.split('.');
  const element = document.createElement(name);
  if (classes.length > 0) element.className = classes.join(' ');
  for (const [key, value] of Object.entries(props ?? {})) {
    if (typeof value === 'function') Object.assign(element, { [key]: value });
    else if (value !== false && value !== undefined) element.setAttribute(key, value === true ? '' : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** Makes `parent` hold `children`, and keeps the elements that it can, so that focus and a click under way survive. */
export function show(parent: Element, ...children: Child[]): void {
  const patch = (target: Element, wanted: Node[]) => {
    wanted.forEach((fresh, at) => {
      const old = target.childNodes[at];
      if (!old) target.append(fresh);
      else if (old.nodeName !== fresh.nodeName) old.replaceWith(fresh);
      else if (old instanceof HTMLElement && fresh instanceof HTMLElement) {
        for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
        for (const { name, value } of fresh.attributes)
          if (old.getAttribute(name) !== value) old.setAttribute(name, value);
        old.onclick = fresh.onclick;
        patch(old, [...fresh.childNodes]);
      } else if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    });
    while (target.childNodes.length > wanted.length) target.lastChild?.remove();
  };
  patch(parent, [...h('div', null, children).childNodes]);
}

export const button = (label: string, onclick: () => void, classes = '') =>
  h(`button${classes}`, { type: 'button', onclick }, label);

/** A form that hands over its fields by name. */
export function form(
  classes: string,
  submit: (fields: Record<string, string>, form: HTMLFormElement) => void,
  ...children: Child[]
): HTMLElement {
  const onsubmit = (event: Event) => {
    event.preventDefault();
    const element = event.currentTarget as HTMLFormElement;
    submit(Object.fromEntries(new FormData(element)) as Record<string, string>, element);
  };
  return h(`form${classes}`, { onsubmit, autocomplete: 'off' }, children);
}

export const brand = (href: string) =>
  h('a.brand', { href }, h('img', { src: '/icon.svg', alt: '' }), h('span', null, 'Heronry'));

/** Shows a line, or an error's words, for a few seconds. */
export function toast(what: unknown): void {
  const line = h(
    'p',
    { class: what instanceof Error ? 'bad' : 'note' },
    what instanceof Error ? what.message : String(what),
  );
  const tray = document.querySelector('.toasts') ?? document.body.appendChild(h('div.toasts', { role: 'status' }));
  tray.replaceChildren(...[...tray.children].filter((other) => other.textContent !== line.textContent).slice(-2), line);
  setTimeout(() => line.remove(), what instanceof Error ? 4_000 : 8_000);
}

/** Asks in a dialog, and resolves with the fields, or with null if it is cancelled. */
export function ask(
  title: string,
  verb: string,
  fields: Record<string, [label: string, value: string]> = {},
  note = '',
): Promise<Record<string, string> | null> {
  return new Promise((resolve) => {
    const close = (answer: Record<string, string> | null) => {
      dialog.remove();
      resolve(answer);
    };
    const inputs = Object.entries(fields).map(([name, [label, value]]) =>
      h('label', null, label, h('input', { name, value, required: true })),
    );
    const buttons = h(
      'div.row.end',
      null,
      button('Cancel', () => close(null)),
      h('button.primary', null, verb),
    );
    const dialog = h(
      'dialog',
      { onclose: () => close(null) },
      form('.stack', close, h('h2', null, title), note && h('p.dim', null, note), inputs, buttons),
    );
    (document.body.appendChild(dialog) as HTMLDialogElement).showModal();
  });
}

export const bytes = (count: number) =>
  count < 1e3
    ? `${Math.round(count)} B`
    : count < 1e6
      ? `${(count / 1e3).toFixed(1)} kB`
      : `${(count / 1e6).toFixed(1)} MB`;

export const minutes = (seconds: number) =>
  `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, '0')}`;
