-- docs/storage.md describes this table and these indexes.
-- +goose Up
CREATE TABLE tallies (
    series_id INTEGER NOT NULL,
    status    TEXT NOT NULL,
    documents INTEGER NOT NULL,
    changes   INTEGER NOT NULL,
    PRIMARY KEY (series_id, status)
) STRICT, WITHOUT ROWID;
INSERT INTO tallies (series_id, status, documents, changes)
SELECT id >> 40, status, count(*), 0 FROM (
    SELECT id, status FROM finished WHERE status <> 'issued'
    UNION ALL SELECT id, status FROM live WHERE status IN ('pending', 'held', 'revoking')
) unusual GROUP BY 1, 2;

-- With "+ 0" in a query, these indexes can serve it and the primary keys cannot.
DROP INDEX finished_unusual;
CREATE INDEX finished_unusual ON finished (status, (id + 0)) WHERE status <> 'issued';

-- Every row has an ordinal. The predicate keeps the index from the queries that do not name it.
CREATE INDEX numbers_dated ON numbers ((series_id + 0), issue_date) WHERE ordinal > 0;
