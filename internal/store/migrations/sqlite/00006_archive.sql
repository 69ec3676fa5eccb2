-- docs/storage.md describes these tables.
-- +goose Up
CREATE TABLE segments (
    id             INTEGER PRIMARY KEY,
    series_id      INTEGER NOT NULL,
    nth            INTEGER NOT NULL,
    name           TEXT NOT NULL,
    sha256         BLOB NOT NULL,
    key            BLOB NOT NULL,
    last_entry     INTEGER NOT NULL,
    last_hash      BLOB,
    register_start INTEGER NOT NULL,
    register_size  INTEGER NOT NULL,
    UNIQUE (series_id, nth)
) STRICT;
CREATE INDEX segments_entries ON segments (series_id, last_entry, nth);

CREATE TABLE archived (
    id           INTEGER PRIMARY KEY,
    key_hash     INTEGER NOT NULL,
    uuid_hash    INTEGER NOT NULL,
    segment_id   INTEGER NOT NULL,
    start        INTEGER NOT NULL,
    size         INTEGER NOT NULL,
    issue_day    INTEGER NOT NULL,
    number       TEXT NOT NULL,
    fingerprints BLOB NOT NULL,
    secret       BLOB NOT NULL
) STRICT;
CREATE INDEX archived_key ON archived (key_hash);
CREATE INDEX archived_uuid ON archived (uuid_hash);

CREATE TABLE archived_numbers (
    series_id     INTEGER NOT NULL,
    prefix        TEXT NOT NULL,
    period        TEXT NOT NULL,
    last_ordinal  INTEGER NOT NULL,
    first_ordinal INTEGER NOT NULL,
    issue_date    TEXT NOT NULL,
    number_date   TEXT NOT NULL,
    lowest_id     INTEGER NOT NULL,
    highest_id    INTEGER NOT NULL,
    document_ids  BLOB NOT NULL,
    PRIMARY KEY (series_id, prefix, period, last_ordinal)
) STRICT;
CREATE INDEX archived_numbers_dated ON archived_numbers (series_id + 0, issue_date);

ALTER TABLE series ADD COLUMN archived_before TEXT NOT NULL DEFAULT '';
ALTER TABLE finished ADD COLUMN archived INTEGER NOT NULL DEFAULT 0;
ALTER TABLE series ADD COLUMN archives INTEGER NOT NULL DEFAULT 0;
CREATE INDEX series_archiving ON series (id) WHERE archives;
