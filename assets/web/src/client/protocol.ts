// A game's types, as the server describes them and as `schema --typescript` spells them.

import { Codec, Codecs, type TypeSchema } from './codec.ts';
import type { FromRoom, ToRoom } from './wire.ts';

type Values = Record<string, unknown>;
type Calls = Record<string, { request: unknown; reply: unknown }>;

/** What `GameProtocol` fits. As it stands, it takes any name and gives `unknown`. */
export interface Protocol {
  components: Values;
  writable: Values;
  creatable: Values;
  resources: Values;
  messages: Values;
  sendable: Values;
  calls: Calls;
  questions: Calls;
  input: unknown;
  pulse: unknown;
}

export type Name<T> = keyof T & string;

/** One of the roster. */
export interface Player {
  seat: number;
  name: string;
  connected: boolean;
  is_ai: boolean;
}

/** The components that every game has, by their numbers. */
export const KIND = { ownership: 0, parent: 1, teleports: 2, pose: 3, player: 4 } as const;

/** The entity that carries the room's resources. */
export const ROOM_ID = 1;

/** The answer to `GET /schema/GAME`. */
export interface Description {
  fingerprint: { wire: number; version: string };
  types: TypeSchema[];
  topics: { schema: TypeSchema; reply: TypeSchema | null }[];
  input: TypeSchema | null;
  pulse: TypeSchema | null;
  to_client: TypeSchema;
  to_server: TypeSchema;
}

export function compileSchema(description: Description) {
  const optional = (schema: TypeSchema | null) => schema && new Codec(schema);
  return {
    types: new Codecs(description.types),
    topics: new Codecs(description.topics.map((topic) => topic.schema)),
    replies: description.topics.map((topic) => optional(topic.reply)),
    input: optional(description.input),
    pulse: optional(description.pulse),
    fromRoom: new Codec<FromRoom>(description.to_client),
    toRoom: new Codec<ToRoom>(description.to_server),
  };
}

export type Schema = ReturnType<typeof compileSchema>;
