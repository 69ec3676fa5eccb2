-- docs/storage.md describes these tables.
-- +goose Up
-- Every transaction of the first format reads this column, so none of them can commit from here on.
ALTER TABLE installation RENAME COLUMN sealing_key TO active_key;

CREATE TABLE notices (
    id        bigint PRIMARY KEY,
    series_id bigint NOT NULL
);

CREATE TABLE settings_changes (
    series_id bigint NOT NULL,
    seq       bigint NOT NULL,
    at        bigint NOT NULL,
    actor     text NOT NULL,
    setting   text NOT NULL,
    old_value text NOT NULL,
    new_value text NOT NULL,
    PRIMARY KEY (series_id, seq)
);

CREATE TABLE write_checks (
    at     bigint NOT NULL,
    filler bytea NOT NULL
);

ALTER TABLE nodes ADD COLUMN targets text NOT NULL DEFAULT '';
ALTER TABLE nodes ADD COLUMN failures text NOT NULL DEFAULT '';
