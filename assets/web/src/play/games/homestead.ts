import type { Entity } from '../../client/index.ts';
import { clamp } from '../../client/clocks.ts';
import { button, h, toast } from '../../page/dom.ts';
import { distance, INK, seatColour } from '../../page/painter.ts';
import { namesOf, placeOf, type Playing, type Stage } from '../game.ts';
import type { GameProtocol } from './homestead.protocol.ts';

/** The reach is short of the room's, which sees the player a little further back. */
const [HALF_SIDE, SPEED, REACH] = [12, 6, 0.9];

export function homestead({ client, painter, controls }: Stage<GameProtocol>): Playing {
  const reaching = new Set<Entity<GameProtocol>>();
  client.on('tick', () => {
    const own = placeOf(client, client.body)?.at;
    client.setInput(controls.stick(own));
    for (const coin of client.entities.filter((entity) => entity.has('Coin') && !reaching.has(entity))) {
      const place = placeOf(client, coin);
      if (!own || !place || distance(own, place.at) > REACH) continue;
      reaching.add(coin);
      // Someone else may be quicker.
      client
        .call('PickUp', coin.id)
        .catch(() => undefined)
        .finally(() => setTimeout(() => reaching.delete(coin), 200));
    }
  });
  client.predict(({ pose: { position }, input, seconds }) => {
    const [x, y] = input ?? [0, 0];
    const step = (SPEED * seconds) / Math.max(127, Math.hypot(x, y));
    [position[0], position[1]] = [
      clamp(position[0] + x * step, -HALF_SIDE, HALF_SIDE),
      clamp(position[1] + y * step, -HALF_SIDE, HALF_SIDE),
    ];
  });

  return {
    hints: ['Walk over coins with WASD or the arrows, or hold the mouse', 'Drag to walk over coins'],
    draw() {
      const names = namesOf(client);
      painter.begin([0, 0], 2 * HALF_SIDE + 2, 2 * HALF_SIDE + 5);
      painter.box({ at: [0, 0], angle: 0 }, 2 * HALF_SIDE + 1, 2 * HALF_SIDE + 1, '#16291f');
      for (const entity of client.entities) {
        const [at, isOwn] = [placeOf(client, entity)?.at, entity === client.body];
        if (!at) continue;
        if (entity.has('Coin')) painter.disc(at, 0.18, INK.gold);
        if (entity.isBody) painter.disc(at, 0.42, isOwn ? INK.text : seatColour(entity.owner ?? 0));
        if (isOwn) painter.disc(at, REACH, INK.text, 1.5);
        if (isOwn || (entity.isBody && names.size <= 16))
          painter.label(isOwn ? 'you' : (names.get(entity.owner ?? 0) ?? ''), at, isOwn ? 1 : 0.5);
      }
    },
    panel() {
      const give = (seat: number) =>
        button('Give 1', () => void client.call('Give', { seat, coins: 1 }).catch(toast), '.small');
      const others = [...namesOf(client)].filter(([seat]) => seat !== client.seat);
      return [
        h('h2', null, `${client.player?.get('Purse')?.coins ?? 0} coins`),
        h('p.dim', null, 'Your purse is saved.'),
        h(
          'ul.scroll',
          null,
          others.map(([seat, name]) => h('li', null, h('span', null, name), give(seat))),
        ),
      ];
    },
  };
}
