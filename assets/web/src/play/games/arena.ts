import { clamp } from '../../client/clocks.ts';
import type { Vec3 } from '../../client/index.ts';
import { about } from '../../client/pose.ts';
import { button, h, minutes } from '../../page/dom.ts';
import { drawFootprint, type Footprint, footprint } from '../../page/ground.ts';
import { distance, INK, type Point, seatColour } from '../../page/painter.ts';
import { namesOf, placeOf, type Playing, type Stage } from '../game.ts';
import type { GameProtocol, Gun } from './arena.protocol.ts';

const [SPEED, RADIUS, RANGE, CHEST] = [5, 0.4, 60, 0.9];
const GUNS: Gun[] = ['Rifle', 'Shotgun', 'Launcher'];

/** The nearest point of a solid's box, or the centre of its circle. */
function nearest({ at, angle, length, width }: Footprint, [x, y]: Point): Point {
  const [cos, sin, dx, dy] = [Math.cos(angle), Math.sin(angle), x - at[0], y - at[1]];
  const [along, across] = [
    clamp(dx * cos + dy * sin, -length / 2, length / 2),
    clamp(dy * cos - dx * sin, -width / 2, width / 2),
  ];
  return [at[0] + along * cos - across * sin, at[1] + along * sin + across * cos];
}

const gap = (solid: Footprint, point: Point) => distance(nearest(solid, point), point) - solid.radius;
const towards = (from: Point, to: Point, metres: number): Point => {
  const part = metres / (distance(from, to) || 1);
  return [from[0] + (to[0] - from[0]) * part, from[1] + (to[1] - from[1]) * part];
};

export function arena({ client, painter, controls, maps }: Stage<GameProtocol>): Playing {
  let gun: Gun = 'Rifle';
  let solids: Footprint[] = [];
  let tracer = { from: [0, 0] as Point, to: [0, 0] as Point, at: -Infinity };
  let hitAt = -Infinity;
  const inSpace = ([x, y]: Point): Vec3 => [x, CHEST, -y];
  const cover = () =>
    client.entities.flatMap((entity) => {
      const [form, place] = [entity.get('Obstacle'), placeOf(client, entity)];
      return form && place ? footprint('3d', form, place) : [];
    });
  const press = (action: GameProtocol['pulse']) => client.status === 'playing' && client.pulse(action);

  client.on('tick', () => {
    solids = [...maps('3d', client.resource('CurrentMap')), ...cover()].filter((solid) => !solid.isFloor);
    const [x, y] = controls.stick(placeOf(client, client.body)?.at);
    client.setInput({ walk: [x, -y], aim: controls.pointer && inSpace(painter.toRoom(controls.pointer)) });
  });
  // The room's mover works in three dimensions. Seen from above, sliding along walls is near enough.
  client.predict(({ pose, input, seconds }) => {
    if (!input) return;
    const [[x, height, z], step] = [pose.position, (SPEED * seconds) / Math.max(127, Math.hypot(...input.walk))];
    let at: Point = [x + input.walk[0] * step, -z - input.walk[1] * step];
    for (const solid of height < 1.5 ? solids : [])
      if (gap(solid, at) < RADIUS) at = towards(nearest(solid, at), at, solid.radius + RADIUS);
    pose.position = [at[0], height, -at[1]];
    if (input.aim) pose.rotation = about(1, Math.atan2(at[0] - input.aim[0], -at[1] - input.aim[2]));
  });
  client.onMessage('ShotResult', ({ is_hit }) => is_hit && (hitAt = performance.now()));
  controls.walkButton = 2;
  controls.onKey = (code) =>
    code === 'Space' ? press('Jump') : (gun = GUNS[Number(code.replace('Digit', '')) - 1] ?? gun);
  controls.onTap = (goal) => {
    const from = placeOf(client, client.body)?.at;
    if (!from || client.body?.get('Weapon')?.reloading) return;
    const [x, , z] = inSpace(towards(from, goal, RANGE));
    press({ Fire: [gun, [x, CHEST, z]] });
    let reach = 0;
    while (reach < RANGE && solids.every((solid) => gap(solid, towards(from, goal, reach)) > 0)) reach += 0.2;
    if (gun !== 'Launcher') tracer = { from, to: towards(from, goal, reach), at: performance.now() };
  };

  return {
    hints: [
      'WASD or the right button to move, click to fire, space to jump, 1 to 3 for weapons',
      'Drag to move, tap to fire',
    ],
    draw() {
      const names = namesOf(client);
      const [{ clientWidth, clientHeight }, [x, y]] = [painter.canvas, placeOf(client, client.body)?.at ?? [0, 0]];
      const metres = clientWidth < 600 ? 22 : 32;
      // The camera follows, and stops a little past the yard's walls.
      const follow = (part: number, pixels: number) => {
        const slack = Math.max(0, 25 - (metres * pixels) / Math.min(clientWidth, clientHeight) / 2);
        return clamp(part, -slack, slack);
      };
      painter.begin([follow(x, clientWidth), follow(y, clientHeight)], metres);
      maps('3d', client.resource('CurrentMap')).forEach((solid) => drawFootprint(painter, solid));
      cover().forEach((solid) => drawFootprint(painter, solid, '#6b5a45'));
      if (performance.now() - tracer.at < 140)
        painter.line(tracer.from, tracer.to, performance.now() - hitAt < 200 ? INK.bad : INK.gold, 2);
      for (const entity of client.entities) {
        const [place, crate, isOwn] = [placeOf(client, entity), entity.get('Crate'), entity === client.body];
        if (place && crate) painter.box(place, 1, 1, `hsl(${crate.hue + 30} 32% 48%)`);
        if (place && entity.has('Rocket')) painter.disc(place.at, 0.18, INK.bad);
        if (!place || !entity.isBody) continue;
        const [[x, y], health, colour] = [
          place.at,
          (entity.get('Health') ?? 0) / 100,
          isOwn ? INK.text : seatColour(entity.owner ?? 0),
        ];
        painter.disc(place.at, RADIUS + 0.1 * Math.max(0, (entity.pose?.position[1] ?? 0) - CHEST), colour);
        painter.line(place.at, [x + 0.85 * Math.cos(place.angle), y + 0.85 * Math.sin(place.angle)], colour, 4);
        painter.line([x - 0.6, y + 0.95], [x + 0.6, y + 0.95], INK.wall, 3);
        painter.line([x - 0.6, y + 0.95], [x - 0.6 + 1.2 * health, y + 0.95], health > 0.3 ? INK.accent : INK.bad, 3);
        painter.label(isOwn ? 'you' : (names.get(entity.owner ?? 0) ?? ''), place.at, 1.1);
      }
    },
    panel() {
      const [round, names] = [client.resource('Round'), namesOf(client)];
      const left = minutes(Math.max(0, Number(round?.ends_at ?? 0) - client.viewTick) / client.tickRate);
      const titles = {
        Waiting: 'Waiting for players',
        Playing: `Round ${round?.number} · ${left}`,
        Break: `Next round in ${left}`,
        Over: 'The match is over',
      };
      const scores = client.entities.flatMap((entity) =>
        entity.player ? { seat: entity.player.seat, kills: entity.get('Record')?.kills ?? 0 } : [],
      );
      const rows = scores
        .sort((one, other) => other.kills - one.kills || one.seat - other.seat)
        .filter(({ seat }, at) => at < 5 || seat === client.seat);
      return [
        h('h2', null, titles[round?.phase ?? 'Waiting']),
        h(
          'ul',
          null,
          rows.map(({ seat, kills }) =>
            h('li', { class: seat === client.seat && 'own' }, h('span', null, names.get(seat)), kills),
          ),
        ),
      ];
    },
    tools: () => [
      GUNS.map((each) => button(each, () => (gun = each), each === gun ? '.primary' : '')),
      button('Jump', () => press('Jump')),
    ],
  };
}
