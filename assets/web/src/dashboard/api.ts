// The admin API, which `heronry rooms` uses too.

import type { Quat, Vec3 } from '../client/index.ts';
import { requestJson } from '../client/refusal.ts';
import type { Space } from '../page/painter.ts';

export interface RoomKey {
  game: string;
  name: string;
}

export interface Summary extends RoomKey {
  seats: number;
  players: Record<string, string>;
  watchers: Record<string, string>;
  skipped_ticks: number;
  step_ms: number;
  stages: { stage: string; p50_ms: number; p95_ms: number; max_ms: number }[];
}

export interface Sitter {
  seat: number;
  name: string;
  player: string | null;
  class: string;
  round_trip_ms: number | null;
  loss: number | null;
  viewpoint: Vec3 | null;
}

export interface Detail extends Summary {
  world_tick: number;
  tick_rate: number;
  space: Space;
  view_radius: number | null;
  links: Sitter[];
  bytes_per_s: Record<string, number> | null;
  events: { tick: number; time_ms: number; seat: number | null; kind: string; detail: string }[];
  shots: { tick: number; seat: number | null; from: Vec3; to: Vec3; ticks_back: number; hit: [number, Vec3] | null }[];
  resources: Record<string, unknown>;
  entity_count: number;
  entities: { id: number; position?: Vec3; rotation?: Quat; components: Record<string, unknown> }[];
}

export interface Sleeper extends RoomKey {
  slept_at_ms: number;
  wakes_at_ms: number | null;
}

export interface Save {
  number: number;
  kind: string;
  tick: number;
  saved_at_ms: number;
  bytes: number;
}

export interface Recording {
  id: string;
  kind: string;
  game: string;
  room: string;
  saved_at: number;
  seconds: number;
  bytes: number;
  is_running: boolean;
}

export const pathOf = (...parts: string[]) => parts.map(encodeURIComponent).join('/');

/** With a body, it is a POST. */
export const api = <T>(path: string, body?: object) => requestJson<T>(`/admin/api/${path}`, body);
