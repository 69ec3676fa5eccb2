-- docs/storage.md describes these tables. Times are microseconds since 1970, and 0 is "none".
-- +goose Up
CREATE TABLE installation (
    id           INTEGER PRIMARY KEY CHECK (id = 1),
    uuid         TEXT NOT NULL,
    keyring_hash BLOB NOT NULL,
    lineage      TEXT NOT NULL,
    sealing_key  INTEGER NOT NULL
) STRICT;

CREATE TABLE targets (
    name       TEXT PRIMARY KEY,
    not_before INTEGER NOT NULL DEFAULT 0,
    next_call  INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE series (
    id               INTEGER PRIMARY KEY,
    name             TEXT NOT NULL UNIQUE,
    target           TEXT NOT NULL,
    issuer           TEXT NOT NULL,
    settings         TEXT NOT NULL,
    settings_version INTEGER NOT NULL,
    state            TEXT NOT NULL,
    reason           TEXT NOT NULL DEFAULT '',
    pause_after      TEXT NOT NULL DEFAULT '',
    created_at       INTEGER NOT NULL,
    halted_at        INTEGER NOT NULL DEFAULT 0,
    reconciled_at    INTEGER NOT NULL DEFAULT 0,
    reconcile_due    INTEGER NOT NULL DEFAULT 0,
    reconciliation   TEXT NOT NULL DEFAULT '',
    indexed_to       INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX series_reconciling ON series (reconcile_due) WHERE reconcile_due > 0;

CREATE TABLE arrivals (
    series_id INTEGER PRIMARY KEY,
    last_id   INTEGER NOT NULL
) STRICT;

CREATE TABLE heads (
    series_id    INTEGER PRIMARY KEY,
    seq          INTEGER NOT NULL DEFAULT 0,
    hash         BLOB,
    succeeded_at INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE counters (
    series_id     INTEGER NOT NULL,
    period        TEXT NOT NULL,
    prefix        TEXT NOT NULL,
    first_ordinal INTEGER NOT NULL,
    last_ordinal  INTEGER NOT NULL,
    last_date     TEXT NOT NULL,
    PRIMARY KEY (series_id, period, prefix)
) STRICT, WITHOUT ROWID;

CREATE TABLE documents (
    id             INTEGER PRIMARY KEY,
    series_id      INTEGER NOT NULL,
    key            TEXT NOT NULL,
    uuid           TEXT NOT NULL UNIQUE,
    priority       TEXT NOT NULL,
    correlation_id TEXT NOT NULL,
    traceparent    TEXT NOT NULL,
    created_at     INTEGER NOT NULL,
    UNIQUE (key, series_id)
) STRICT;

CREATE TABLE revisions (
    document_id  INTEGER NOT NULL,
    revision     INTEGER NOT NULL,
    wish_date    TEXT NOT NULL,
    wish_prefix  TEXT NOT NULL,
    wish_kind    TEXT NOT NULL,
    fingerprint  BLOB,
    content_hash BLOB,
    summary      BLOB,
    payload      BLOB,
    form         BLOB,
    PRIMARY KEY (document_id, revision)
) STRICT;

CREATE TABLE live (
    id         INTEGER PRIMARY KEY,
    status     TEXT NOT NULL,
    revision   INTEGER NOT NULL,
    prefix     TEXT NOT NULL,
    period     TEXT NOT NULL,
    ordinal    INTEGER NOT NULL,
    number     TEXT NOT NULL,
    issue_date TEXT NOT NULL,
    issue_time TEXT NOT NULL,
    reference  TEXT NOT NULL,
    sent_at    INTEGER NOT NULL,
    attempts   INTEGER NOT NULL,
    version    INTEGER NOT NULL,
    notes      INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    trouble    BLOB,
    series_id  INTEGER NOT NULL,
    lane       TEXT NOT NULL,
    call_id    INTEGER NOT NULL,
    due_at     INTEGER NOT NULL,
    numbered_at INTEGER NOT NULL
) STRICT;
CREATE INDEX live_queued ON live (lane, id) WHERE status = 'queued';
CREATE INDEX live_flying ON live (series_id, call_id) WHERE status IN ('sending', 'uncertain');
CREATE INDEX live_waiting ON live (series_id, due_at) WHERE status IN ('pending', 'held', 'revoking');

CREATE TABLE finished (
    id         INTEGER PRIMARY KEY,
    status     TEXT NOT NULL,
    revision   INTEGER NOT NULL,
    prefix     TEXT NOT NULL,
    period     TEXT NOT NULL,
    ordinal    INTEGER NOT NULL,
    number     TEXT NOT NULL,
    issue_date TEXT NOT NULL,
    issue_time TEXT NOT NULL,
    reference  TEXT NOT NULL,
    sent_at    INTEGER NOT NULL,
    attempts   INTEGER NOT NULL,
    version    INTEGER NOT NULL,
    notes      INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    trouble    BLOB
) STRICT;
CREATE INDEX finished_unusual ON finished (id) WHERE status <> 'issued';

CREATE TABLE numbers (
    series_id     INTEGER NOT NULL,
    prefix        TEXT NOT NULL,
    period        TEXT NOT NULL,
    ordinal       INTEGER NOT NULL,
    number        TEXT NOT NULL,
    issue_date    TEXT NOT NULL,
    holder        TEXT NOT NULL,
    document_id   INTEGER NOT NULL,
    external_uuid TEXT NOT NULL,
    PRIMARY KEY (series_id, prefix, period, ordinal),
    UNIQUE (number, series_id)
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX numbers_document ON numbers (document_id) WHERE document_id > 0;
CREATE INDEX numbers_unusual ON numbers (series_id, holder, prefix, period, ordinal) WHERE document_id = 0;
CREATE INDEX numbers_external ON numbers (external_uuid) WHERE external_uuid <> '';

CREATE TABLE register (
    series_id    INTEGER NOT NULL,
    seq          INTEGER NOT NULL,
    kind         TEXT NOT NULL,
    prefix       TEXT NOT NULL,
    period       TEXT NOT NULL,
    ordinal      INTEGER NOT NULL,
    number       TEXT NOT NULL,
    issue_date   TEXT NOT NULL,
    key          TEXT NOT NULL,
    uuid         TEXT NOT NULL,
    content_hash BLOB,
    actor        TEXT NOT NULL,
    reason       TEXT NOT NULL,
    at           INTEGER NOT NULL,
    hash         BLOB NOT NULL,
    PRIMARY KEY (series_id, seq)
) STRICT, WITHOUT ROWID;
CREATE INDEX register_acts ON register (number, series_id, seq) WHERE actor <> '';

CREATE TABLE notes (
    document_id INTEGER NOT NULL,
    seq         INTEGER NOT NULL,
    note        BLOB NOT NULL,
    PRIMARY KEY (document_id, seq)
) STRICT;

CREATE TABLE search_tokens (
    token       BLOB  NOT NULL,
    document_id INTEGER NOT NULL,
    PRIMARY KEY (token, document_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX search_tokens_document ON search_tokens (document_id);

CREATE TABLE retained (
    document_id INTEGER PRIMARY KEY,
    series_id   INTEGER NOT NULL,
    final_at    INTEGER NOT NULL
) STRICT;
CREATE INDEX retained_age ON retained (series_id, final_at);

CREATE TABLE deliveries (
    document_id INTEGER PRIMARY KEY,
    series_id   INTEGER NOT NULL,
    due_at      INTEGER NOT NULL,
    looks       INTEGER NOT NULL
) STRICT;
CREATE INDEX deliveries_due ON deliveries (series_id, due_at, document_id);

CREATE TABLE sinks (
    name         TEXT PRIMARY KEY,
    types        TEXT NOT NULL,
    series       TEXT NOT NULL,
    courier      INTEGER NOT NULL DEFAULT 0,
    leased_until INTEGER NOT NULL DEFAULT 0,
    error        TEXT NOT NULL DEFAULT ''
) STRICT;

CREATE TABLE events (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    sink   TEXT NOT NULL,
    at     INTEGER NOT NULL,
    count  INTEGER NOT NULL,
    parcel BLOB  NOT NULL
) STRICT;
CREATE INDEX events_sink ON events (sink, id);

CREATE TABLE letters (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    digest      TEXT NOT NULL UNIQUE,
    state       TEXT NOT NULL,
    series      TEXT NOT NULL,
    received_at INTEGER NOT NULL,
    cover       BLOB  NOT NULL,
    body        BLOB  NOT NULL
) STRICT;
CREATE INDEX letters_state ON letters (state, id);

CREATE TABLE tokens (
    id         TEXT PRIMARY KEY,
    hash       TEXT NOT NULL UNIQUE,
    name       TEXT NOT NULL,
    scopes     TEXT NOT NULL,
    series     TEXT NOT NULL,
    created_by TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    revoked_at INTEGER NOT NULL
) STRICT;

CREATE TABLE sealing_keys (
    id           INTEGER PRIMARY KEY,
    fingerprint  TEXT NOT NULL,
    activated_at INTEGER NOT NULL
) STRICT;

CREATE TABLE nodes (
    id      INTEGER PRIMARY KEY,
    name    TEXT NOT NULL,
    keys    TEXT NOT NULL,
    seen_at INTEGER NOT NULL
) STRICT;

CREATE TABLE resources (
    name       TEXT PRIMARY KEY,
    capacity   INTEGER NOT NULL,
    winners    INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    CHECK (winners <= capacity)
) STRICT;

CREATE TABLE claims (
    resource TEXT NOT NULL,
    rank     INTEGER NOT NULL,
    claimant TEXT NOT NULL,
    claim_id TEXT NOT NULL,
    at       INTEGER NOT NULL,
    PRIMARY KEY (resource, rank),
    UNIQUE (claimant, resource)
) STRICT, WITHOUT ROWID;
