import { about, add } from '../../client/pose.ts';
import { h } from '../../page/dom.ts';
import { INK, seatColour } from '../../page/painter.ts';
import { placeOf, type Playing, type Stage } from '../game.ts';
import type { GameProtocol } from './crowd.protocol.ts';

const [HALF_WIDTH, SPEED] = [8, 6];

export function crowd({ client, painter, controls }: Stage<GameProtocol>): Playing {
  const score = () => client.body?.get('Score') ?? 0;
  const goal = () => (((client.seat ?? 0) + score()) % 2 === 0 ? 1 : -1);
  client.on('tick', () => {
    const [across, along] = controls.stick(placeOf(client, client.body)?.at);
    client.setInput({ across, along });
  });
  // The room turns a runner round as it scores, until its stick follows.
  let [known, isTurning] = [score(), false];
  client.predict(({ pose, input, seconds }) => {
    if (known !== score()) [known, isTurning] = [score(), true];
    if (!input || (input.across === 0 && input.along === 0)) return;
    isTurning &&= input.across * goal() < 0;
    const angle = Math.atan2(input.along, isTurning ? -input.across : input.across);
    pose.position = add(pose.position, [Math.cos(angle), Math.sin(angle), 0], SPEED * seconds);
    pose.rotation = about(2, angle);
  });

  return {
    hints: ['Run to the lit line with WASD or the arrows, or hold the mouse', 'Drag to run to the lit line'],
    draw() {
      const [own, length] = [placeOf(client, client.body), client.resource('Lane')?.length ?? 0];
      const [x, y] = own?.at ?? [0, 0];
      painter.begin([Math.sign(x) * Math.max(0, Math.abs(x) - HALF_WIDTH), y], 2 * HALF_WIDTH + 3);
      painter.box({ at: [0, length / 2], angle: 0 }, 2 * HALF_WIDTH, length, INK.floor);
      for (const side of [-1, 1])
        painter.line(
          [side * HALF_WIDTH, y - 99],
          [side * HALF_WIDTH, y + 99],
          side === goal() ? INK.accent : INK.wall,
          4,
        );
      for (const entity of client.entities) {
        const place = placeOf(client, entity);
        if (place) painter.arrow(place, 0.28, seatColour(entity.owner ?? 0));
      }
      if (!own) return;
      painter.disc(own.at, 0.6, INK.text, 2);
      painter.arrow(own, 0.42, INK.text);
      painter.label('you', own.at, 0.7);
    },
    panel: () => [
      h('h2', null, `${score()} crossings`),
      h('p.dim', null, `${client.entities.filter((entity) => entity.isBody).length} runners in view`),
    ],
  };
}
