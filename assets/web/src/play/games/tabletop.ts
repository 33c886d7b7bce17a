import { clamp } from '../../client/clocks.ts';
import type { Entity, Pose } from '../../client/index.ts';
import { ask, button, h, toast } from '../../page/dom.ts';
import { INK, nearestTo, type Point, seatColour } from '../../page/painter.ts';
import { chat } from '../chat.ts';
import { namesOf, placeOf, type Playing, type Stage } from '../game.ts';
import type { GameProtocol, Piece } from './tabletop.protocol.ts';

const HALF_SIDE = 5;
const COLOURS: Record<Piece, string> = {
  Board: '#8a6f4d',
  Die: '#f1ece2',
  Pawn: '#7fb2f0',
  Ball: '#ff8f70',
  Coin: INK.gold,
  Crown: '#c79bf2',
};

const MARKS: Record<Piece, string> = { Board: '', Die: '⚄', Pawn: '♟', Ball: '', Coin: '¢', Crown: '♛' };

const faceOf = (face: number) =>
  `${'A 2 3 4 5 6 7 8 9 10 J Q K'.split(' ')[face % 13]}${'♠♥♦♣'[Math.floor(face / 13)]}`;
const poseAt = ([x, y]: Point): Pose => ({
  position: [clamp(x, -HALF_SIDE, HALF_SIDE), clamp(y, -HALF_SIDE, HALF_SIDE), 0],
  rotation: [0, 0, 0, 1],
});

export function tabletop({ client, painter, controls }: Stage<GameProtocol>): Playing {
  let cursor: Point = [0, 0];
  let held: Entity<GameProtocol> | null = null;
  const hand = (seat: number | null) => client.entities.filter((entity) => entity.has('Card') && entity.owner === seat);
  const move = (to: Point) => {
    cursor = to;
    if (client.status !== 'playing') return;
    for (const entity of [client.body, held])
      if (entity && client.entity(entity.id)) client.writePose(entity, poseAt(to));
  };
  const grab = () => {
    const things = client.entities.flatMap((entity) => {
      const place = placeOf(client, entity);
      return place && !entity.isBody ? { ...place, entity } : [];
    });
    const nearest = nearestTo(cursor, 0.5, things)?.entity;
    held = nearest ?? null;
    if (!nearest || nearest.owner === client.seat) return;
    client.claim(nearest).catch((refusal: unknown) => {
      if (held === nearest) held = null;
      toast(refusal);
    });
  };
  const drop = () => {
    if (held?.has('Piece')) client.release(held).catch(() => undefined);
    held = null;
  };
  const at = ({ offsetX, offsetY }: PointerEvent) => painter.toRoom([offsetX, offsetY]);
  painter.canvas.addEventListener('pointermove', (event) => move(at(event)));
  painter.canvas.addEventListener('pointerdown', (event) => (move(at(event)), grab()));
  for (const type of ['pointerup', 'pointercancel']) painter.canvas.addEventListener(type, drop);
  controls.onKey = (code) => code === 'Space' && (held ? drop() : grab());
  client.on('tick', () => {
    const [x, y] = controls.keyed;
    if (x || y) move(poseAt([cursor[0] + x * 0.15, cursor[1] + y * 0.15]).position.slice(0, 2) as Point);
  });
  client.consent(
    async (entity, seat) =>
      (await ask(
        `${namesOf(client).get(seat)} asks for your ${entity?.get('Piece')?.toLowerCase() ?? 'card'}`,
        'Give it',
      )) !== null,
  );
  client.onMessage('Played', ({ seat, face }) => seat === client.seat && toast(`You played ${faceOf(face)}`));
  const addNote = async () => {
    const text = (await ask('Put a note on the table', 'Add', { text: ['Text', ''] }))?.text;
    if (text)
      client.spawn('Note', text.slice(0, 140), { pose: poseAt([Math.random() * 6 - 3, Math.random() * 3 + 1]) });
  };

  return {
    hints: ['Drag pieces, or move with the arrows and hold one with space', 'Drag the pieces'],
    extra: chat(client),
    draw() {
      const names = namesOf(client);
      painter.begin([0, -0.5], 2 * HALF_SIDE + 1.2, 2 * HALF_SIDE + 2.4);
      painter.box({ at: [0, 0], angle: 0 }, 2 * HALF_SIDE + 0.8, 2 * HALF_SIDE + 0.8, '#173a30');
      for (const entity of client.entities.sort((one, other) => Number(one.isBody) - Number(other.isBody))) {
        const [place, piece, note, colour] = [
          placeOf(client, entity),
          entity.get('Piece'),
          entity.get('Note'),
          seatColour(entity.owner ?? 0),
        ];
        if (!place) continue;
        if (piece === 'Board' || piece === 'Die')
          painter.box(place, piece === 'Die' ? 0.4 : 0.7, piece === 'Die' ? 0.4 : 0.7, COLOURS[piece]);
        else if (piece) painter.disc(place.at, 0.22, COLOURS[piece]);
        if (piece && entity.owner !== null) painter.disc(place.at, 0.34, colour, 2);
        if (piece && painter.scale > 45) painter.label(MARKS[piece], place.at, 0, '#14222a', 18);
        if (note !== undefined) painter.label(note, place.at, 0, INK.gold, 13);
        if (entity.isBody) painter.arrow({ ...place, angle: 2.1 }, 0.14, colour);
        if (entity.isBody && entity !== client.body)
          painter.label(names.get(entity.owner ?? 0) ?? '', place.at, 0.16, colour, 11);
      }
    },
    panel: () => [
      h('h2', null, 'Cards in hand'),
      h(
        'ul.scroll',
        null,
        [...namesOf(client)].map(([seat, name]) =>
          h('li', { class: seat === client.seat && 'own' }, h('span', null, name), hand(seat).length),
        ),
      ),
    ],
    tools: () => [
      hand(client.seat).map((card) =>
        button(faceOf(card.get('Face') ?? 0), () => void client.call('Play', card.id).catch(toast), '.face'),
      ),
      button('Draw', () => void client.call('Draw', null).catch(toast), '.primary'),
      button('Note', () => void addNote().catch(toast)),
    ],
  };
}
