// What an operator can do to a room. Each asks first.

import { Refusal } from '../client/index.ts';
import { ask, toast } from '../page/dom.ts';
import { api, type RoomKey, type Save, type Sitter } from './api.ts';
import { report, when } from './parts.ts';

export function actionsFor({ game, name: room }: RoomKey) {
  const order = (route: string, body: object) => api(route, { game, room, ...body });
  const run = (asked: Promise<object | null>, act: (fields: object) => Promise<unknown>, done: string) =>
    void asked.then(async (fields) => fields && (await act(fields), toast(done))).catch(report);
  const reason = { reason: ['Reason, which they are shown', 'by an operator'] as [string, string] };
  const restore = (save: number) =>
    order('restore', { save }).catch(async (error: unknown) => {
      const isRisky = error instanceof Refusal && error.reason === 'characters_changed';
      if (
        !isRisky ||
        !(await ask(
          'Items could double',
          'Restore anyway',
          {},
          `Characters have changed since that save: ${String(error.detail)}`,
        ))
      )
        throw error;
      return order('restore', { save, force: true });
    });
  return {
    kick: ({ seat, name }: Sitter) =>
      run(ask(`Kick ${name}?`, 'Kick', reason), (fields) => order('kick', { seat, ...fields }), `${name} is kicked.`),
    ban: ({ player, name }: Sitter) =>
      run(
        ask(`Ban ${name} from ${game}?`, 'Ban', { for: ['For, such as 30m or 7d', '1h'], ...reason }),
        (fields) => api('players/ban', { game, player, ...fields }),
        `${name} is banned.`,
      ),
    notice: () =>
      run(
        ask('Tell everyone in the room', 'Send', { text: ['Notice', ''] }),
        (fields) => order('notice', fields),
        'The notice is sent.',
      ),
    close: () =>
      run(
        ask(`Close ${room}?`, 'Close', reason, 'Every player is removed.'),
        (fields) => order('close', fields),
        'The room is closed.',
      ),
    wake: () => run(Promise.resolve({}), () => order('wake', {}), 'The room is awake.'),
    restore: (save: Save) =>
      run(
        ask(`Restore save ${save.number}?`, 'Restore', {}, `The room goes back to ${when(save.saved_at_ms)}.`),
        () => restore(save.number),
        'The room is restored.',
      ),
  };
}
