-- The JSON answer to each write, until its room has been saved without waiting for it.
CREATE TABLE answers (
    game TEXT NOT NULL,
    room TEXT NOT NULL,
    number BIGINT NOT NULL,
    answer TEXT NOT NULL,
    PRIMARY KEY (game, room, number),
    FOREIGN KEY (game, room) REFERENCES rooms ON DELETE CASCADE
);

-- The rating reports and rounds that have counted.
CREATE TABLE reports (
    game TEXT NOT NULL,
    room TEXT NOT NULL,
    id TEXT NOT NULL,
    made_at BIGINT NOT NULL,
    PRIMARY KEY (game, room, id),
    FOREIGN KEY (game, room) REFERENCES rooms ON DELETE CASCADE
);
CREATE INDEX reports_by_time ON reports (made_at);

-- Rooms that had a booking and are over.
CREATE TABLE finished (
    game TEXT NOT NULL,
    room TEXT NOT NULL,
    queue TEXT,
    ended_at BIGINT NOT NULL,
    PRIMARY KEY (game, room)
);
CREATE INDEX finished_by_time ON finished (ended_at);

-- Ids that are out of use, by their BLAKE3 hash: a linked guest's with its account, or an erased player's.
CREATE TABLE retired (
    hash TEXT PRIMARY KEY,
    successor TEXT
);
CREATE INDEX retired_by_successor ON retired (successor) WHERE successor IS NOT NULL;

CREATE INDEX characters_by_player ON characters (player);
CREATE INDEX rooms_by_player ON rooms (maker) WHERE maker IS NOT NULL;

CREATE TABLE bans (
    player TEXT NOT NULL,
    game TEXT NOT NULL,
    -- Empty for all of the game's.
    room TEXT NOT NULL,
    ends_at BIGINT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (player, game, room)
);
CREATE INDEX bans_by_end ON bans (ends_at);

CREATE TABLE player_data (
    player TEXT NOT NULL,
    game TEXT NOT NULL,
    name TEXT NOT NULL,
    version BIGINT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (player, game, name)
);

CREATE TABLE ratings (
    player TEXT NOT NULL,
    game TEXT NOT NULL,
    queue TEXT NOT NULL,
    rating DOUBLE PRECISION NOT NULL,
    deviation DOUBLE PRECISION NOT NULL,
    volatility DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (player, game, queue)
);

CREATE TABLE history (
    player TEXT NOT NULL,
    game TEXT NOT NULL,
    number BIGINT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (player, game, number)
);

-- One bucket and period of a leaderboard. The id is a hash of the next four columns.
CREATE TABLE lists (
    id BIGINT PRIMARY KEY,
    board TEXT NOT NULL,
    lower_wins BIGINT NOT NULL,
    bucket TEXT,
    period TEXT,
    last_turn BIGINT NOT NULL
);

CREATE TABLE scores (
    player TEXT NOT NULL,
    list BIGINT NOT NULL,
    -- The score if the lower wins, and else its bitwise complement, so that the best is always first.
    ordinal BIGINT NOT NULL,
    -- It counts up in each list, and settles ties.
    turn BIGINT NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (player, list)
);
CREATE INDEX scores_in_order ON scores (list, ordinal, turn);

-- How many scores there are from this key up to the next span of the level.
CREATE TABLE spans (
    list BIGINT NOT NULL,
    level BIGINT NOT NULL,
    ordinal BIGINT NOT NULL,
    turn BIGINT NOT NULL,
    scores BIGINT NOT NULL,
    PRIMARY KEY (list, level, ordinal, turn)
);

-- Results that the webhook has not taken.
CREATE TABLE deliveries (
    id TEXT PRIMARY KEY,
    json TEXT NOT NULL,
    made_at BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    tries BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX deliveries_by_time ON deliveries (due_at);

CREATE INDEX rooms_by_last_sleep ON rooms (slept_at) WHERE slept_at IS NOT NULL;
