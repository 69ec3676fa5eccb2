-- docs/storage.md describes these tables.
-- +goose Up
CREATE TABLE definitions (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind     text COLLATE "C" NOT NULL,
    name     text COLLATE "C" NOT NULL,
    version  bigint NOT NULL,
    settings bytea,
    UNIQUE (kind, name)
);
CREATE INDEX definitions_version ON definitions (version);

ALTER TABLE installation ADD COLUMN sinks_version bigint NOT NULL DEFAULT 0;
ALTER TABLE nodes ADD COLUMN sinks text NOT NULL DEFAULT '';

ALTER TABLE tokens ADD COLUMN rate bigint NOT NULL DEFAULT 0;
ALTER TABLE tokens ADD COLUMN parent_id text NOT NULL DEFAULT '';
ALTER TABLE tokens ADD COLUMN parent_rate bigint NOT NULL DEFAULT 0;

ALTER TABLE series ADD COLUMN closed text NOT NULL DEFAULT '';
ALTER TABLE series ADD COLUMN next_target text COLLATE "C" NOT NULL DEFAULT '';
ALTER TABLE series ADD COLUMN moves text NOT NULL DEFAULT '';
CREATE INDEX series_target ON series (target, issuer);
CREATE INDEX series_moving ON series (next_target) WHERE next_target <> '';
CREATE INDEX series_moved ON series (issuer) WHERE moves <> '';

ALTER TABLE live ADD COLUMN target_index bigint NOT NULL DEFAULT 0;
ALTER TABLE finished ADD COLUMN target_index bigint NOT NULL DEFAULT 0;
ALTER TABLE numbers ADD COLUMN target_index bigint NOT NULL DEFAULT 0;
