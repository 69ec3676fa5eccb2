-- docs/storage.md describes these tables.
-- +goose Up
CREATE TABLE segments (
    id             integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    series_id      bigint NOT NULL,
    nth            bigint NOT NULL,
    name           text   NOT NULL,
    sha256         bytea  NOT NULL,
    key            bytea  NOT NULL,
    last_entry     bigint NOT NULL,
    last_hash      bytea,
    register_start bigint NOT NULL,
    register_size  bigint NOT NULL,
    UNIQUE (series_id, nth)
);
CREATE INDEX segments_entries ON segments (series_id, last_entry, nth);

-- Every byte counts here, and the wide columns come first so that none is padded.
CREATE TABLE archived (
    id           bigint PRIMARY KEY,
    key_hash     bigint  NOT NULL,
    uuid_hash    bigint  NOT NULL,
    segment_id   integer NOT NULL,
    start        integer NOT NULL,
    size         integer NOT NULL,
    issue_day    integer NOT NULL,
    number       text    NOT NULL,
    fingerprints bytea   NOT NULL,
    secret       bytea   NOT NULL
);
CREATE INDEX archived_key ON archived (key_hash);
CREATE INDEX archived_uuid ON archived (uuid_hash);

CREATE TABLE archived_numbers (
    series_id     bigint NOT NULL,
    prefix        text COLLATE "C" NOT NULL,
    period        text COLLATE "C" NOT NULL,
    last_ordinal  bigint NOT NULL,
    first_ordinal bigint NOT NULL,
    issue_date    text   NOT NULL,
    number_date   text   NOT NULL,
    lowest_id     bigint NOT NULL,
    highest_id    bigint NOT NULL,
    document_ids  bytea  NOT NULL,
    PRIMARY KEY (series_id, prefix, period, last_ordinal)
);
CREATE INDEX archived_numbers_dated ON archived_numbers ((series_id + 0), issue_date);

ALTER TABLE series ADD COLUMN archived_before text NOT NULL DEFAULT '';
ALTER TABLE finished ADD COLUMN archived boolean NOT NULL DEFAULT false;
ALTER TABLE series ADD COLUMN archives boolean NOT NULL DEFAULT false;
CREATE INDEX series_archiving ON series (id) WHERE archives;
