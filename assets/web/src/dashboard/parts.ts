// What the dashboard's pages are made of.

import { Refusal } from '../client/index.ts';
import { type Child, h, show, toast } from '../page/dom.ts';
import type { Summary } from './api.ts';

export const card = (title: string, ...children: Child[]) => h('section.card', null, h('h2', null, title), children);

/** A heading that begins with `>` is for a column of numbers. */
export function table(headings: string[], rows: Child[][], empty: string): HTMLElement {
  if (rows.length === 0) return h('p.dim', null, empty);
  const cell = (tag: string, child: Child, at: number) =>
    h(tag, { class: headings[at]?.startsWith('>') && 'number' }, child);
  const head = h(
    'thead',
    null,
    h(
      'tr',
      null,
      headings.map((heading, at) => cell('th', heading.replace('>', ''), at)),
    ),
  );
  return h(
    'div.table',
    null,
    h(
      'table',
      null,
      head,
      h(
        'tbody',
        null,
        rows.map((row) =>
          h(
            'tr',
            null,
            row.map((child, at) => cell('td', child, at)),
          ),
        ),
      ),
    ),
  );
}

export const bar = (value: number, max: number) => h('progress', { value, max: max || 1 });

export const when = (ms: number) => new Date(ms).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });

export const tickMs = ({ stages }: Summary) => stages.reduce((sum, stage) => sum + stage.p50_ms, 0);

export const slowest = ({ stages }: Summary) =>
  stages.toSorted((one, other) => other.p50_ms - one.p50_ms)[0]?.stage ?? '';

export function report(error: unknown): void {
  if (error instanceof Refusal && error.reason === 'unauthorized') location.reload();
  else toast(error);
}

/** Runs `refresh` again after the milliseconds that it gives, while `anchor` is on the page and the tab is in view. */
export function keepFresh(anchor: HTMLElement, refresh: () => Promise<number>): void {
  const run = async () => {
    const wait = document.hidden ? 500 : await refresh().catch((error: unknown) => (report(error), 2_000));
    setTimeout(() => anchor.isConnected && void run(), wait);
  };
  void run();
}

const BRANCHES = 100;

/** A searchable tree. Only what is unfolded is built. */
export class Tree {
  private readonly search = h('input', {
    type: 'search',
    placeholder: 'Search ids, names and values',
    'aria-label': 'Search',
    oninput: () => this.draw(),
  }) as HTMLInputElement;
  private readonly list = h('div.tree');
  readonly element = card('State', this.search, this.list);
  private readonly unfolded = new Set<string>();
  private roots: [string, unknown][] = [];

  update(resources: object, entities: { id: number; components: object; position?: unknown }[]): void {
    const entity = ({ id, position, components }: (typeof entities)[number]): [string, unknown] => [
      `#${id}`,
      { ...components, ...(position ? { position } : {}) },
    ];
    this.roots = [...Object.entries(resources), ...entities.toSorted((one, other) => one.id - other.id).map(entity)];
    this.draw();
  }

  private draw(): void {
    const words = this.search.value.toLowerCase().split(' ').filter(Boolean);
    const matches = (root: unknown) =>
      ((text) => words.every((word) => text.includes(word)))(Tree.spell(root).toLowerCase());
    const found = words.length > 0 ? this.roots.filter(matches) : this.roots;
    show(this.list, found.length > 0 ? this.branches('', found) : h('p.dim', null, 'Nothing matches.'));
  }

  private static spell(value: unknown): string {
    const plain = (_: string, part: unknown) =>
      typeof part === 'number'
        ? Math.round(part * 1000) / 1000
        : typeof part === 'bigint'
          ? String(part)
          : part instanceof Map
            ? [...part]
            : part;
    return JSON.stringify(value, plain) ?? '';
  }

  private branches(path: string, entries: [string, unknown][]): Child {
    const branch = ([name, value]: [string, unknown]) => {
      const [key, line] = [
        `${path}/${name}`,
        [h('b', null, name), ' ', h('span.dim', null, Tree.spell(value).slice(0, 200))],
      ];
      if (typeof value !== 'object' || value === null) return h('p', null, line);
      const onclick = (event: Event) => {
        event.preventDefault();
        if (!this.unfolded.delete(key)) this.unfolded.add(key);
        this.draw();
      };
      const open = this.unfolded.has(key);
      return h(
        'details',
        { open },
        h('summary', { onclick }, line),
        open && this.branches(key, Object.entries(value instanceof Map ? [...value] : value)),
      );
    };
    return [
      entries.slice(0, BRANCHES).map(branch),
      entries.length > BRANCHES && h('p.dim', null, `and ${entries.length - BRANCHES} more; search to find one`),
    ];
  }
}
