CREATE TABLE replays (
    id TEXT PRIMARY KEY,
    game TEXT NOT NULL,
    room TEXT NOT NULL,
    -- JSON, as of its first tick.
    header TEXT NOT NULL,
    last_tick BIGINT NOT NULL,
    -- Zero once it has expired. The row stays a while longer, to say so.
    bytes BIGINT NOT NULL DEFAULT 0,
    -- Anyone with its id may read it.
    is_shared BIGINT NOT NULL DEFAULT 0,
    -- Its room has been replaced. An older save that still records it may not change it.
    is_sealed BIGINT NOT NULL DEFAULT 0,
    kept_for BIGINT NOT NULL,
    -- NULL while it is being recorded.
    expires_at BIGINT
);
CREATE INDEX replays_by_expiry ON replays (expires_at);
CREATE INDEX replays_by_room ON replays (game, room);

CREATE TABLE replay_chunks (
    replay TEXT NOT NULL REFERENCES replays ON DELETE CASCADE,
    first_tick BIGINT NOT NULL,
    -- As in a replay file.
    data BYTEA NOT NULL,
    PRIMARY KEY (replay, first_tick)
);
