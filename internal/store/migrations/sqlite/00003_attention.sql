-- docs/storage.md describes these tables.
-- +goose Up
-- Every transaction of the first format reads this column, so none of them can commit from here on.
ALTER TABLE installation RENAME COLUMN sealing_key TO active_key;

CREATE TABLE notices (
    id        INTEGER PRIMARY KEY,
    series_id INTEGER NOT NULL
) STRICT;

CREATE TABLE settings_changes (
    series_id INTEGER NOT NULL,
    seq       INTEGER NOT NULL,
    at        INTEGER NOT NULL,
    actor     TEXT NOT NULL,
    setting   TEXT NOT NULL,
    old_value TEXT NOT NULL,
    new_value TEXT NOT NULL,
    PRIMARY KEY (series_id, seq)
) STRICT;

CREATE TABLE write_checks (
    at     INTEGER NOT NULL,
    filler BLOB NOT NULL
) STRICT;

ALTER TABLE nodes ADD COLUMN targets TEXT NOT NULL DEFAULT '';
ALTER TABLE nodes ADD COLUMN failures TEXT NOT NULL DEFAULT '';
