/** Those after which the seat may still be there. */
const PASSING = new Set([
  'unreachable',
  'server_busy',
  'address_busy',
  'server_stopping',
  'link_dropped',
  'too_slow',
  'store_failed',
  'room_restoring',
  'issuer_down',
  'still_seated',
  'moved',
]);

/** A refusal as the wire has it: a name, or a name with its detail. */
export type WireRefusal = string | Record<string, unknown>;

/** Why a join, a request or a link was refused or ended. */
export class Refusal extends Error {
  override readonly name = 'Refusal';

  constructor(
    /** The stable word, such as `room_full`. */
    readonly reason: string,
    /** What goes with it, such as the game's own words for `invalid`. */
    readonly detail: unknown = null,
    message?: string,
  ) {
    const words = reason.replaceAll('_', ' ');
    super(message ?? (typeof detail === 'string' ? `${words}: ${detail}` : words));
  }

  /** @internal */
  static from(wire: WireRefusal, message?: string): Refusal {
    const [reason, detail] = typeof wire === 'string' ? [wire] : (Object.entries(wire)[0] ?? ['malformed']);
    return new Refusal(reason, detail, message);
  }

  /** @internal From the body of an HTTP error, or of a link's last message. */
  static parse(json: string): Refusal {
    const { refusal, message } = JSON.parse(json) as { refusal: WireRefusal; message: string };
    return Refusal.from(refusal, message);
  }

  /** Whether trying again shortly may help. */
  get isPassing(): boolean {
    return PASSING.has(this.reason);
  }
}

/** Fetches from a server, and throws its refusal. Whatever else answers, such as a proxy, is `unreachable`. */
export async function request(url: URL | string, body?: unknown): Promise<Response> {
  const post = {
    method: 'POST',
    body: JSON.stringify(body),
    headers: { 'content-type': 'application/json' },
  };
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), 10_000);
  try {
    const response = await fetch(url, { ...(body === undefined ? {} : post), signal: patience.signal });
    if (response.ok) return response;
    throw Refusal.parse(await response.text());
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Refusal(
      'unreachable',
      String(url),
      `cannot reach ${String(url)}; check the address, and the server's \`origins\``,
    );
  } finally {
    clearTimeout(timer);
  }
}

/** With a body, it is a POST. */
export async function requestJson<T>(url: URL | string, body?: unknown): Promise<T> {
  return (await (await request(url, body)).json()) as T;
}
