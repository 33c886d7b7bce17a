-- Times are milliseconds since 1970. Every `data` here is sealed with a checksum.

CREATE TABLE secrets (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE rooms (
    game TEXT NOT NULL,
    name TEXT NOT NULL,
    options TEXT NOT NULL,
    -- The player whose join made it, unless the game or an operator did.
    maker TEXT,
    is_pooled BIGINT NOT NULL,
    -- No client chose its name, so it may be deleted to make room.
    is_generated BIGINT NOT NULL,
    -- JSON, if a queue or a backend made it.
    booking TEXT,
    -- As of its last wake. Such a room expires only under a retention that the game has set.
    is_persistent BIGINT NOT NULL DEFAULT 0,
    -- It rises at each wake. A write from any other epoch is refused.
    epoch BIGINT NOT NULL DEFAULT 0,
    records BIGINT NOT NULL DEFAULT 0,
    -- Saves before this one are set aside, and are never loaded.
    first_save BIGINT NOT NULL DEFAULT 1,
    last_save BIGINT NOT NULL DEFAULT 0,
    last_letter BIGINT NOT NULL DEFAULT 0,
    -- In this epoch. A room sends a letter again until it hears that it has landed.
    letters_sent BIGINT NOT NULL DEFAULT 0,
    -- Both are NULL while it is awake.
    slept_at BIGINT,
    wake_at BIGINT,
    PRIMARY KEY (game, name)
);
CREATE INDEX rooms_by_sleep ON rooms (game, slept_at);
CREATE INDEX rooms_by_wake ON rooms (game, wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX rooms_by_maker ON rooms (is_generated, game, maker) WHERE maker IS NOT NULL;

CREATE TABLE saves (
    game TEXT NOT NULL,
    room TEXT NOT NULL,
    number BIGINT NOT NULL,
    kind TEXT NOT NULL,
    -- How many of the journal's records it includes.
    records BIGINT NOT NULL,
    tick BIGINT NOT NULL,
    saved_at BIGINT NOT NULL,
    data BYTEA NOT NULL,
    PRIMARY KEY (game, room, number),
    FOREIGN KEY (game, room) REFERENCES rooms ON DELETE CASCADE
);

CREATE TABLE journal (
    game TEXT NOT NULL,
    room TEXT NOT NULL,
    number BIGINT NOT NULL,
    data BYTEA NOT NULL,
    PRIMARY KEY (game, room, number),
    FOREIGN KEY (game, room) REFERENCES rooms ON DELETE CASCADE
);

CREATE TABLE letters (
    game TEXT NOT NULL,
    room TEXT NOT NULL,
    number BIGINT NOT NULL,
    other_room TEXT NOT NULL,
    -- Why it came back, if it is the room's own.
    returned TEXT,
    data BYTEA NOT NULL,
    -- How often the room has failed in the tick that read it.
    failures BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (game, room, number),
    FOREIGN KEY (game, room) REFERENCES rooms ON DELETE CASCADE
);

CREATE TABLE characters (
    game TEXT NOT NULL,
    player TEXT NOT NULL,
    -- The room that has it on loan.
    holder TEXT,
    changed_at BIGINT NOT NULL DEFAULT 0,
    -- NULL until it first changes.
    data BYTEA,
    PRIMARY KEY (game, player)
);
CREATE INDEX characters_by_holder ON characters (game, holder) WHERE holder IS NOT NULL;
