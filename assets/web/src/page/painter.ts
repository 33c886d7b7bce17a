// Draws a room from above, in metres, with y up the screen.

import type { Pose, Vec3 } from '../client/index.ts';

export type Point = [x: number, y: number];
export type Space = '2d' | '3d';

/** A place on the ground and the way that it faces, anticlockwise from the right. */
export interface Spot {
  at: Point;
  angle: number;
}

export const INK = {
  text: '#e9eef2',
  dim: '#8fa1ad',
  grid: '#17232b',
  floor: '#14222a',
  wall: '#3a4f5c',
  accent: '#5ad1c0',
  gold: '#f2c14e',
  bad: '#ff7a70',
};

export const seatColour = (seat: number) => `hsl(${(seat * 137.5 + 20) % 360} 62% 64%)`;

export const flatten = (space: Space, [x, y, z]: Vec3): Point => [x, space === '2d' ? y : -z];

/** In space, forward is along negative z. */
export function spot(space: Space, { position, rotation: [, y, z, w] }: Pose): Spot {
  return {
    at: flatten(space, position),
    angle: space === '2d' ? 2 * Math.atan2(z, w) : 2 * Math.atan2(y, w) + Math.PI / 2,
  };
}

export const distance = (one: Point, other: Point) => Math.hypot(one[0] - other[0], one[1] - other[1]);

/** The one that is nearest to `point`, if any is within `reach`. */
export function nearestTo<T extends { at: Point }>(point: Point, reach: number, things: T[]): T | undefined {
  const away = ({ at }: T) => distance(at, point);
  return things.filter((thing) => away(thing) < reach).sort((one, other) => away(one) - away(other))[0];
}

export class Painter {
  /** Pixels to a metre. */
  scale = 1;
  private centre: Point = [0, 0];
  private readonly pen: CanvasRenderingContext2D;

  constructor(readonly canvas: HTMLCanvasElement) {
    this.pen = canvas.getContext('2d') as CanvasRenderingContext2D;
  }

  /** Calls `draw` for every frame until the canvas leaves the page. */
  animate(draw: (seconds: number) => void): void {
    let last = performance.now();
    const frame = (now: number) => {
      if (!this.canvas.isConnected) return;
      requestAnimationFrame(frame);
      draw(Math.max(0, now - last) / 1000);
      last = now;
    };
    requestAnimationFrame(frame);
  }

  /** Clears it, and shows at least so many metres across and up. */
  begin(centre: Point, across: number, up = across): void {
    const {
      canvas,
      canvas: { clientWidth: width, clientHeight: height },
    } = this;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    [this.centre, this.scale] = [centre, Math.min(width / across, height / up) || 1];
    const [[left, top], [right, bottom], step] = [
      this.toRoom([0, 0]),
      this.toRoom([width, height]),
      4 ** Math.ceil(Math.log2(28 / this.scale) / 2),
    ];
    for (let x = Math.ceil(left / step); x * step < right; x++)
      this.line([x * step, top], [x * step, bottom], INK.grid);
    for (let y = Math.ceil(bottom / step); y * step < top; y++)
      this.line([left, y * step], [right, y * step], INK.grid);
  }

  toRoom([x, y]: Point): Point {
    return [
      this.centre[0] + (x - this.canvas.clientWidth / 2) / this.scale,
      this.centre[1] - (y - this.canvas.clientHeight / 2) / this.scale,
    ];
  }

  private toScreen([x, y]: Point): Point {
    const [width, height] = [this.canvas.width / devicePixelRatio, this.canvas.height / devicePixelRatio];
    return [width / 2 + (x - this.centre[0]) * this.scale, height / 2 - (y - this.centre[1]) * this.scale];
  }

  /** With `width`, in pixels, it is an outline. */
  private paint(colour: string, width: number | undefined, trace: (pen: CanvasRenderingContext2D) => void): void {
    const { pen } = this;
    pen.beginPath();
    trace(pen);
    pen.fillStyle = pen.strokeStyle = colour;
    pen.lineWidth = width ?? 1;
    if (width) pen.stroke();
    else pen.fill();
  }

  line(from: Point, to: Point, colour: string, width = 1): void {
    this.paint(colour, width, (pen) => [from, to].forEach((point) => pen.lineTo(...this.toScreen(point))));
  }

  disc(at: Point, radius: number, colour: string, width?: number): void {
    this.paint(colour, width, (pen) =>
      pen.arc(...this.toScreen(at), Math.max(1.5, radius * this.scale), 0, 2 * Math.PI),
    );
  }

  polygon({ at: [x, y], angle }: Spot, corners: Point[], colour: string): void {
    const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    this.paint(colour, undefined, (pen) =>
      corners.forEach(([a, b]) => pen.lineTo(...this.toScreen([x + a * cos - b * sin, y + a * sin + b * cos]))),
    );
  }

  /** `length` is along the way that it faces. */
  box(place: Spot, length: number, width: number, colour: string): void {
    const [a, b] = [length / 2, width / 2];
    this.polygon(
      place,
      [
        [a, b],
        [-a, b],
        [-a, -b],
        [a, -b],
      ],
      colour,
    );
  }

  arrow(place: Spot, size: number, colour: string): void {
    this.polygon(
      place,
      [
        [size, 0],
        [-0.8 * size, 0.7 * size],
        [-0.4 * size, 0],
        [-0.8 * size, -0.7 * size],
      ],
      colour,
    );
  }

  /** `above` is in metres. */
  label(text: string, [x, y]: Point, above = 0, colour = INK.text, size = 12): void {
    Object.assign(this.pen, {
      font: `500 ${size}px system-ui, sans-serif`,
      textAlign: 'center',
      textBaseline: above ? 'bottom' : 'middle',
      fillStyle: colour,
    });
    this.pen.fillText(text, ...this.toScreen([x, y + above]), 220);
  }
}
