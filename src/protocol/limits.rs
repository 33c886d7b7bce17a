//! Every fixed limit. Those that a game or an operator can change are in `Settings` and `Limits`;
//! docs/limits.md lists both kinds.

use std::time::Duration;

pub use super::bucket::Rate;

/// Replicated component and resource types in one game, and also its messages and calls.
pub const TYPES: usize = 200;
/// One encoded component or resource.
pub const VALUE_BYTES: usize = 1 << 20;
/// Nesting of structs, enums and sequences in one value.
pub const VALUE_DEPTH: usize = 64;
/// The largest float that is sent or accepted. Its square still fits an `f32`.
pub const FLOAT: f64 = 1e18;
/// How far from the origin a replicated position may be, in steps of the game's precision.
pub const POSITION_STEPS: f32 = 5e8;
/// One encoded input.
pub const INPUT_BYTES: usize = 200;
/// One encoded pulse.
pub const PULSE_BYTES: usize = 64;
/// Pulses that may wait for one seat.
pub const PULSES: usize = 16;
/// Parts in one set of a hitbox.
pub const HIT_PARTS: usize = 16;
/// How long the last input holds when no new one comes.
pub const INPUT_HOLD: Duration = Duration::from_millis(250);
/// Jitter past this is not waited for: a few late inputs cost less than delaying all.
pub const JITTER: Duration = Duration::from_millis(150);
/// How far ahead of the room an input may be stamped.
pub const INPUT_LEAD: Duration = Duration::from_secs(1);
/// One reliable message from a client, which bounds one entity's written components too.
pub const CLIENT_MESSAGE_BYTES: usize = 64 << 10;
/// Entities in one message of writes.
pub const WRITE_BATCH: usize = 256;
/// One component, message, call or reply from a client.
pub const CLIENT_VALUE_BYTES: usize = 60 << 10;
/// One unreliable message, in either direction.
pub const UNRELIABLE_BYTES: usize = 1_100;
/// A rate in the settings may be spent this long at a time, so that a stalled link can catch up.
pub const STALL: Duration = Duration::from_secs(10);
/// How long a call, or an owner that is asked for an entity, has to answer.
pub const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
/// Messages and answers that a room keeps for a client that has not had them, and requests that a
/// client keeps for its room.
pub const KEPT_BYTES: usize = 2 << 20;
/// Characters in the reason that a client gives for refusing a call.
pub const REASON_CHARS: usize = 200;
/// Silence after which another player takes over as host.
pub const HOST_SILENCE: Duration = Duration::from_millis(1_500);
/// Datagrams from one client, a second.
pub const CLIENT_DATAGRAMS: Rate = Rate::new(1_000.0, 5_000.0);
/// Bytes from one client, a second.
pub const CLIENT_BYTES: Rate = Rate::new(512e3, 4e6);
/// Reliable data that may wait for one link.
pub const BACKLOG_BYTES: usize = 4 << 20;
/// Seats that every client sees in the roster. A player in a later seat sees these and itself.
pub const ROSTER_SEATS: u16 = 256;
/// Characters in a player's or a room's name.
pub const NAME_CHARS: usize = 64;
/// The body of a join request.
pub const JOIN_BYTES: usize = 64 << 10;
/// How long a ticket and its seat wait for the client.
pub const TICKET_LIFE: Duration = Duration::from_secs(10);
/// Silence after which the server counts a link as dropped.
pub const LINK_TIMEOUT: Duration = Duration::from_secs(5);
/// Silence after which a client resumes on a new link.
pub const RESUME_AFTER: Duration = Duration::from_secs(2);
/// How long a joining player waits for their character to come from another room.
pub const CHARACTER_WAIT: Duration = Duration::from_secs(3);
/// How much play may wait for a commit. Then a persistent room pauses, and any other goes on without it.
pub const COMMIT_LAG: Duration = Duration::from_secs(2);
/// After this long without an answer, the store counts as failed.
pub const STORE_PATIENCE: Duration = Duration::from_secs(8);
/// A persistent room is restored after so many panics, each within [`PANIC_MEMORY`] of the last.
pub const PANICS: u32 = 5;
/// How long a room's panic counts against it.
pub const PANIC_MEMORY: Duration = Duration::from_secs(600);
/// Unread letters from other rooms.
pub const MAILBOX: u64 = 1_024;
/// One letter to another room.
pub const LETTER_BYTES: usize = 64 << 10;
/// A place in line lapses when its client has not asked for this long.
pub const LINE_SILENCE: Duration = Duration::from_secs(5);
/// Clips from one room, a second.
pub const CLIPS: Rate = Rate::new(1.0, 8.0);
/// Excerpts from one room, a second.
pub const EXCERPTS: Rate = Rate::new(1.0, 4.0);
/// The longest excerpt.
pub const EXCERPT_LENGTH: Duration = Duration::from_secs(30);
/// The largest excerpt, before compression.
pub const EXCERPT_BYTES: usize = 4 << 20;
/// One uncompressed chunk of a replay file, and the largest ring.
pub const REPLAY_CHUNK_BYTES: usize = 256 << 20;
/// The largest replay that a client fetches.
pub const REPLAY_BYTES: usize = 1 << 30;
/// An account's token.
pub const TOKEN_BYTES: usize = 8 << 10;
/// One of a player's values, as JSON.
pub const DATUM_BYTES: usize = 16 << 10;
/// Values that one player has in one game.
pub const DATA_KEYS: u64 = 128;
/// One player's totals for a round, as JSON.
pub const TOTALS_BYTES: usize = 4 << 10;
/// Rounds in a player's history of one game.
pub const HISTORY: u64 = 100;
/// Entries in one read of a leaderboard.
pub const BOARD_ENTRIES: u32 = 100;
/// Players in one rating report.
pub const REPORT_PLAYERS: usize = 64;
/// People who have left that a room's reports and results may still name.
pub const LEAVERS: usize = 256;
/// A room's requests to services that have no answer yet.
pub const OPEN_REQUESTS: usize = 16_384;
/// A room's metadata and the names of its channels.
pub const DOOR_BYTES: usize = 4 << 10;
/// Rooms in one list.
pub const LISTED_ROOMS: u32 = 200;
/// What one room publishes, a second.
pub const PUBLISHED: Rate = Rate::new(100.0, 200.0);
/// A letter goes back when its room has failed so often in reading it.
pub const LETTER_FAILURES: u64 = 3;
/// An agent's view, as JSON.
pub const AGENT_VIEW_BYTES: usize = 16 << 10;
/// The time between one agent's tries for a seat.
pub const AGENT_JOIN_PACE: Duration = Duration::from_secs(5);
/// How long a result is offered to the webhook.
pub const WEBHOOK_PATIENCE: Duration = Duration::from_secs(3 * 86_400);
/// How long the ids of a room's reports, and the name of a match that is over, are remembered.
pub const REPEAT_MEMORY: Duration = Duration::from_secs(30 * 86_400);
/// Characters in an operator's notice.
pub const NOTICE_CHARS: usize = 500;
