// Keyboard, mouse and touch as one direction and taps.

import { distance, type Painter, type Point } from '../page/painter.ts';

const KEYS: Record<string, Point> = {
  KeyW: [0, 1],
  ArrowUp: [0, 1],
  KeyS: [0, -1],
  ArrowDown: [0, -1],
  KeyA: [-1, 0],
  ArrowLeft: [-1, 0],
  KeyD: [1, 0],
  ArrowRight: [1, 0],
};
/** A finger that has moved this many pixels is a stick, and not a tap. */
const DRAG = 12;

const sum = (ways: Point[]) => ways.reduce((all, way) => [all[0] + way[0], all[1] + way[1]], [0, 0]);

export class Controls {
  /** Where the mouse is, or the last tap was, in pixels. */
  pointer: Point | null = null;
  /** A click or a tap, in the room. */
  onTap: (at: Point) => void = () => undefined;
  onKey: (code: string) => void = () => undefined;
  /** Which mouse button walks towards the pointer while it is held. */
  walkButton = 1;
  private buttons = 0;
  private readonly held = new Set<string>();
  private readonly fingers = new Map<number, { from: Point; to: Point }>();

  constructor(private readonly painter: Painter) {
    const { canvas } = painter;
    window.onkeydown = (event) => {
      if (
        event.target instanceof HTMLInputElement ||
        event.ctrlKey ||
        event.metaKey ||
        document.querySelector('dialog')
      )
        return;
      if (event.code in KEYS || (event.code === 'Space' && event.target === document.body)) event.preventDefault();
      this.held.add(event.code);
      if (!event.repeat) this.onKey(event.code);
    };
    window.onkeyup = (event) => this.held.delete(event.code);
    window.onblur = () => this.held.clear();
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onpointerdown =
      canvas.onpointermove =
      canvas.onpointerup =
      canvas.onpointercancel =
        (event) => this.follow(event);
  }

  /** The direction keys that are held, added up. */
  get keyed(): Point {
    return sum([...this.held].map((code) => KEYS[code] ?? [0, 0]));
  }

  /** As a game's input has it: of length 127, or zero. `from` is the player's own place. */
  stick(from: Point | undefined): Point {
    const ways = [this.keyed];
    for (const { from, to } of this.fingers.values())
      if (distance(from, to) > DRAG) ways.push([to[0] - from[0], from[1] - to[1]]);
    const goal = this.pointer && this.buttons & this.walkButton ? this.painter.toRoom(this.pointer) : null;
    if (goal && from && distance(goal, from) > 0.4) ways.push([goal[0] - from[0], goal[1] - from[1]]);
    const [x, y] = sum(ways);
    const length = Math.hypot(x, y) || 1;
    return [Math.round((127 * x) / length), Math.round((127 * y) / length)];
  }

  private follow({ type, pointerId, pointerType, offsetX, offsetY, buttons }: PointerEvent): void {
    const [at, finger] = [[offsetX, offsetY] as Point, this.fingers.get(pointerId)];
    if (type === 'pointerdown') this.painter.canvas.setPointerCapture(pointerId);
    let isTap = false;
    if (pointerType === 'mouse')
      [isTap, this.buttons, this.pointer] = [(buttons & ~this.buttons & 1) === 1, buttons, at];
    else if (type === 'pointerdown') this.fingers.set(pointerId, { from: at, to: at });
    else if (finger && type === 'pointermove') finger.to = at;
    else if (finger && this.fingers.delete(pointerId))
      isTap = type === 'pointerup' && distance(finger.from, at) <= DRAG;
    if (isTap) this.onTap(this.painter.toRoom((this.pointer = at)));
  }
}
