// Turns a type's schema into a reader and a writer. No code is generated, so a strict page can run it.

import { malformed } from './bits.ts';
import { ByteReader, ByteWriter, narrow } from './bytes.ts';
import { Refusal } from './refusal.ts';

type Fields = Record<string, Format>[];

/** A format, a named type or an enum's variant, as the schema spells it. */
type Format =
  | string
  | { TYPENAME: string }
  | { OPTION: Format }
  | { SEQ: Format }
  | { MAP: { KEY: Format; VALUE: Format } }
  | { TUPLE: Format[] }
  | { TUPLESTRUCT: Format[] }
  | { TUPLEARRAY: { CONTENT: Format; SIZE: number } }
  | { NEWTYPE: Format }
  | { NEWTYPESTRUCT: Format }
  | { STRUCT: Fields }
  | { ENUM: Record<string, Record<string, Format>> };

/** One declared type. */
export interface TypeSchema {
  name: string;
  usage: string;
  format: Format;
  types: Record<string, Format>;
}

interface Part {
  read(from: ByteReader): unknown;
  /** `path` names the value in an error. */
  write(value: unknown, to: ByteWriter, path: string): void;
}

const LARGEST_FLOAT = 1e18;
const LONGEST_LIST = 1 << 20;
const [decoder, encoder] = [new TextDecoder('utf-8', { ignoreBOM: true }), new TextEncoder()];

function need(holds: boolean, path: string, what: string): asserts holds {
  if (!holds) throw new Refusal('bad_request', `\`${path}\` must be ${what}`);
}

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;

function count(from: ByteReader): number {
  const length = Number(from.varint());
  if (length > LONGEST_LIST) throw malformed('a list is too long');
  return length;
}

function integer(isSigned: boolean, bits: number): Part {
  const [least, end] = isSigned ? [-(1n << BigInt(bits - 1)), 1n << BigInt(bits - 1)] : [0n, 1n << BigInt(bits)];
  const range = `a whole number from ${least} to ${end - 1n}`;
  return {
    read(from) {
      if (bits === 8) return isSigned ? (from.byte() << 24) >> 24 : from.byte();
      const raw = from.varint();
      if (!isSigned) return raw;
      return typeof raw === 'bigint' ? narrow((raw >> 1n) ^ -(raw & 1n)) : raw % 2 ? -(raw + 1) / 2 : raw / 2;
    },
    write(value, to, path) {
      need(typeof value === 'bigint' || Number.isSafeInteger(value), path, range);
      const whole = BigInt(value as number | bigint);
      need(whole >= least && whole < end, path, range);
      if (bits === 8) to.data.push(Number(whole) & 255);
      else to.varint(!isSigned ? whole : whole < 0n ? ~whole * 2n + 1n : whole * 2n);
    },
  };
}

const float = (size: 4 | 8): Part => ({
  read: (from) => from.float(size),
  write(value, to, path) {
    if (typeof value !== 'number' || !(Math.abs(value) <= LARGEST_FLOAT)) throw new Refusal('bad_number', path);
    to.float(value, size);
  },
});

const unit: Part = { read: () => null, write: () => undefined };

const bytes: Part = {
  read: (from) => from.take(count(from)),
  write(value, to, path) {
    need(value instanceof Uint8Array, path, 'a Uint8Array');
    to.varint(value.length);
    to.put(value);
  },
};

const PLAIN: Record<string, Part> = {
  UNIT: unit,
  UNITSTRUCT: unit,
  BYTES: bytes,
  F32: float(4),
  F64: float(8),
  BOOL: {
    read: (from) => from.byte() === 1,
    write(value, to, path) {
      need(typeof value === 'boolean', path, 'true or false');
      to.data.push(Number(value));
    },
  },
  STR: {
    read: (from) => decoder.decode(from.take(count(from))),
    write(value, to, path) {
      need(typeof value === 'string', path, 'a string');
      bytes.write(encoder.encode(value), to, path);
    },
  },
  CHAR: {
    // The leading ones of the first byte give the length.
    read: (from) => decoder.decode(from.take(Math.max(1, Math.clz32(~((from.data[from.at] ?? 0) << 24))))),
    write(value, to, path) {
      need(typeof value === 'string' && /^.$/su.test(value), path, 'one character');
      to.put(encoder.encode(value));
    },
  },
};

const option = (inner: Part): Part => ({
  read: (from) => (from.byte() ? inner.read(from) : null),
  write(value, to, path) {
    const isSome = value !== null && value !== undefined;
    to.data.push(Number(isSome));
    if (isSome) inner.write(value, to, path);
  },
});

const list = (inner: Part): Part => ({
  read: (from) => Array.from({ length: count(from) }, () => inner.read(from)),
  write(value, to, path) {
    need(Array.isArray(value), path, 'an array');
    to.varint(value.length);
    for (const item of value) inner.write(item, to, `${path}[]`);
  },
});

const tuple = (parts: Part[]): Part => ({
  read: (from) => parts.map((part) => part.read(from)),
  write(value, to, path) {
    need(Array.isArray(value) && value.length === parts.length, path, `an array of ${parts.length}`);
    parts.forEach((part, at) => part.write(value[at], to, `${path}[${at}]`));
  },
});

const map = (entries: Part): Part => ({
  read: (from) => new Map(entries.read(from) as [unknown, unknown][]),
  write(value, to, path) {
    need(value instanceof Map, path, 'a Map');
    entries.write([...value], to, path);
  },
});

const struct = (fields: [string, Part][]): Part => ({
  read(from) {
    const value: Record<string, unknown> = {};
    for (const [name, part] of fields) value[name] = part.read(from);
    return value;
  },
  write(value, to, path) {
    need(isObject(value), path, 'an object');
    for (const [name, part] of fields) part.write(value[name], to, `${path}.${name}`);
  },
});

/** A variant with no fields is its name, and any other is `{ Name: fields }`. */
function choice(variants: { index: number; name: string; part: Part | null }[]): Part {
  const byIndex = new Map(variants.map((variant) => [variant.index, variant]));
  const byName = new Map(variants.map((variant) => [variant.name, variant]));
  const names = `one of ${[...byName.keys()].join(', ')}`;
  return {
    read(from) {
      const variant = byIndex.get(Number(from.varint()));
      if (!variant) throw malformed('an enum has no such variant');
      return variant.part ? { [variant.name]: variant.part.read(from) } : variant.name;
    },
    write(value, to, path) {
      const [name, fields] = isObject(value) ? (Object.entries(value)[0] ?? []) : [value];
      const variant = byName.get(name as string);
      need(variant !== undefined, path, names);
      to.varint(variant.index);
      variant.part?.write(fields, to, `${path}.${variant.name}`);
    },
  };
}

function compile({ format, types }: TypeSchema): Part {
  const named = new Map<string, Part>();
  const build = (of: Format): Part => {
    if (typeof of === 'string') return PLAIN[of] ?? integer(of.startsWith('I'), Number(of.slice(1)));
    if ('OPTION' in of) return option(build(of.OPTION));
    if ('SEQ' in of) return list(build(of.SEQ));
    if ('MAP' in of) return map(list(tuple([build(of.MAP.KEY), build(of.MAP.VALUE)])));
    if ('TUPLE' in of) return tuple(of.TUPLE.map(build));
    if ('TUPLESTRUCT' in of) return tuple(of.TUPLESTRUCT.map(build));
    if ('TUPLEARRAY' in of) return tuple(new Array<Part>(of.TUPLEARRAY.SIZE).fill(build(of.TUPLEARRAY.CONTENT)));
    if ('NEWTYPE' in of) return build(of.NEWTYPE);
    if ('NEWTYPESTRUCT' in of) return build(of.NEWTYPESTRUCT);
    if ('STRUCT' in of)
      return struct(of.STRUCT.flatMap((field) => Object.entries(field)).map(([name, inner]) => [name, build(inner)]));
    if ('ENUM' in of) {
      return choice(
        Object.entries(of.ENUM).flatMap(([index, variant]) =>
          Object.entries(variant).map(([name, inner]) => ({
            index: Number(index),
            name,
            part: inner === 'UNIT' ? null : build(inner),
          })),
        ),
      );
    }
    const [known, body] = [named.get(of.TYPENAME), types[of.TYPENAME]];
    if (known) return known;
    if (!body) throw malformed(`the schema lacks ${of.TYPENAME}`);
    // It is listed before it is filled in, so that a type can hold itself.
    const part = { ...unit };
    named.set(of.TYPENAME, part);
    return Object.assign(part, build(body));
  };
  return build(format);
}

/** Reads and writes one type. */
export class Codec<T = unknown> {
  readonly name: string;
  readonly usage: string;
  private readonly part: Part;

  constructor(
    schema: TypeSchema,
    readonly index = 0,
  ) {
    [this.name, this.usage, this.part] = [schema.name, schema.usage, compile(schema)];
  }

  decode(data: Uint8Array): T {
    const from = new ByteReader(data);
    const value = this.part.read(from);
    if (from.at !== data.length) throw malformed(`\`${this.name}\` has bytes left over`);
    return value as T;
  }

  encode(value: T, most = Infinity): Uint8Array {
    const to = new ByteWriter();
    this.part.write(value, to, this.name);
    if (to.data.length > most) throw new Refusal('too_large', this.name);
    return Uint8Array.from(to.data);
  }
}

/** A game's components, or its messages, by number and by name. */
export class Codecs {
  readonly all: Codec[];
  readonly named: Map<string, Codec>;

  constructor(schemas: TypeSchema[]) {
    this.all = schemas.map((schema, index) => new Codec(schema, index));
    this.named = new Map(this.all.map((codec) => [codec.name, codec]));
  }

  at(index: number): Codec {
    const codec = this.all[index];
    if (!codec) throw malformed('a type is not in the schema');
    return codec;
  }

  /** With `usages`, it must be declared as one of them. */
  get(name: string, ...usages: string[]): Codec {
    const codec = this.named.get(name);
    if (!codec) throw new Refusal('unknown_type', name);
    if (usages.length > 0 && !usages.includes(codec.usage))
      throw new Refusal('undeclared', `${usages.join(' or ')} for ${name}`);
    return codec;
  }
}
