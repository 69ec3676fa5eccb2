-- docs/storage.md describes these tables.
-- +goose Up
CREATE TABLE definitions (
    id       INTEGER PRIMARY KEY,
    kind     TEXT NOT NULL,
    name     TEXT NOT NULL,
    version  INTEGER NOT NULL,
    settings BLOB,
    UNIQUE (kind, name)
) STRICT;
CREATE INDEX definitions_version ON definitions (version);

ALTER TABLE installation ADD COLUMN sinks_version INTEGER NOT NULL DEFAULT 0;
ALTER TABLE nodes ADD COLUMN sinks TEXT NOT NULL DEFAULT '';

ALTER TABLE tokens ADD COLUMN rate INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tokens ADD COLUMN parent_id TEXT NOT NULL DEFAULT '';
ALTER TABLE tokens ADD COLUMN parent_rate INTEGER NOT NULL DEFAULT 0;

ALTER TABLE series ADD COLUMN closed TEXT NOT NULL DEFAULT '';
ALTER TABLE series ADD COLUMN next_target TEXT NOT NULL DEFAULT '';
ALTER TABLE series ADD COLUMN moves TEXT NOT NULL DEFAULT '';
CREATE INDEX series_target ON series (target, issuer);
CREATE INDEX series_moving ON series (next_target) WHERE next_target <> '';
CREATE INDEX series_moved ON series (issuer) WHERE moves <> '';

ALTER TABLE live ADD COLUMN target_index INTEGER NOT NULL DEFAULT 0;
ALTER TABLE finished ADD COLUMN target_index INTEGER NOT NULL DEFAULT 0;
ALTER TABLE numbers ADD COLUMN target_index INTEGER NOT NULL DEFAULT 0;
