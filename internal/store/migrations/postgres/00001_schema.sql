-- docs/storage.md describes these tables. Times are microseconds since 1970, and 0 is "none".
-- +goose Up
CREATE TABLE installation (
    id           bigint PRIMARY KEY CHECK (id = 1),
    uuid         text  NOT NULL,
    keyring_hash bytea NOT NULL,
    lineage      text  NOT NULL
);

CREATE TABLE targets (
    name       text COLLATE "C" PRIMARY KEY,
    not_before bigint NOT NULL DEFAULT 0,
    next_call  bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 20);

CREATE TABLE series (
    id               bigint PRIMARY KEY,
    name             text COLLATE "C" NOT NULL UNIQUE,
    target           text COLLATE "C" NOT NULL,
    issuer           text   NOT NULL,
    settings         text   NOT NULL,
    settings_version bigint NOT NULL,
    state            text   NOT NULL,
    reason           text   NOT NULL DEFAULT '',
    pause_after      text   NOT NULL DEFAULT '',
    created_at       bigint NOT NULL,
    halted_at        bigint NOT NULL DEFAULT 0,
    reconciled_at    bigint NOT NULL DEFAULT 0,
    reconcile_due    bigint NOT NULL DEFAULT 0,
    reconciliation   text   NOT NULL DEFAULT ''
);
CREATE INDEX series_reconciling ON series (reconcile_due) WHERE reconcile_due > 0;

CREATE TABLE arrivals (
    series_id bigint PRIMARY KEY,
    last_id   bigint NOT NULL
) WITH (fillfactor = 20);

CREATE TABLE heads (
    series_id    bigint PRIMARY KEY,
    seq          bigint NOT NULL DEFAULT 0,
    hash         bytea,
    succeeded_at bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 20);

CREATE TABLE counters (
    series_id     bigint NOT NULL,
    period        text COLLATE "C" NOT NULL,
    prefix        text COLLATE "C" NOT NULL,
    first_ordinal bigint NOT NULL,
    last_ordinal  bigint NOT NULL,
    last_date     text   NOT NULL,
    PRIMARY KEY (series_id, period, prefix)
) WITH (fillfactor = 20);

CREATE TABLE documents (
    id             bigint PRIMARY KEY,
    series_id      bigint NOT NULL,
    key            text COLLATE "C" NOT NULL,
    uuid           text COLLATE "C" NOT NULL UNIQUE,
    priority       text   NOT NULL,
    correlation_id text   NOT NULL,
    created_at     bigint NOT NULL,
    UNIQUE (key, series_id)
);

CREATE TABLE revisions (
    document_id  bigint NOT NULL,
    revision     bigint NOT NULL,
    wish_date    text   NOT NULL,
    wish_prefix  text   NOT NULL,
    fingerprint  bytea,
    content_hash bytea,
    payload      bytea,
    PRIMARY KEY (document_id, revision)
);
-- Sealed bytes do not compress.
ALTER TABLE revisions ALTER COLUMN payload SET STORAGE EXTERNAL;

CREATE TABLE live (
    id         bigint PRIMARY KEY,
    status     text COLLATE "C" NOT NULL,
    revision   bigint NOT NULL,
    prefix     text COLLATE "C" NOT NULL,
    period     text COLLATE "C" NOT NULL,
    ordinal    bigint NOT NULL,
    number     text   NOT NULL,
    issue_date text   NOT NULL,
    reference  text   NOT NULL,
    sent_at    bigint NOT NULL,
    attempts   bigint NOT NULL,
    version    bigint NOT NULL,
    notes      bigint NOT NULL,
    updated_at bigint NOT NULL,
    trouble    bytea,
    series_id  bigint NOT NULL,
    lane       text COLLATE "C" NOT NULL,
    call_id    bigint NOT NULL,
    due_at     bigint NOT NULL
) WITH (
    autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0,
    vacuum_index_cleanup = on, vacuum_truncate = false
);
CREATE INDEX live_queued ON live (lane, id) WHERE status = 'queued';
-- The random call_id spreads inserts over the pages, which then shed their dead entries without a vacuum.
CREATE INDEX live_flying ON live (series_id, call_id) WHERE status IN ('sending', 'uncertain');
CREATE INDEX live_waiting ON live (series_id, due_at) WHERE status IN ('pending', 'held', 'revoking');

CREATE TABLE finished (
    id         bigint PRIMARY KEY,
    status     text COLLATE "C" NOT NULL,
    revision   bigint NOT NULL,
    prefix     text COLLATE "C" NOT NULL,
    period     text COLLATE "C" NOT NULL,
    ordinal    bigint NOT NULL,
    number     text   NOT NULL,
    issue_date text   NOT NULL,
    reference  text   NOT NULL,
    sent_at    bigint NOT NULL,
    attempts   bigint NOT NULL,
    version    bigint NOT NULL,
    notes      bigint NOT NULL,
    updated_at bigint NOT NULL,
    trouble    bytea
);
CREATE INDEX finished_unusual ON finished (id) WHERE status <> 'issued';

CREATE TABLE numbers (
    series_id     bigint NOT NULL,
    prefix        text COLLATE "C" NOT NULL,
    period        text COLLATE "C" NOT NULL,
    ordinal       bigint NOT NULL,
    number        text COLLATE "C" NOT NULL,
    issue_date    text   NOT NULL,
    holder        text COLLATE "C" NOT NULL,
    document_id   bigint NOT NULL,
    external_uuid text COLLATE "C" NOT NULL,
    PRIMARY KEY (series_id, prefix, period, ordinal),
    UNIQUE (number, series_id)
);
CREATE UNIQUE INDEX numbers_document ON numbers (document_id) WHERE document_id > 0;
CREATE INDEX numbers_unusual ON numbers (series_id, holder, prefix, period, ordinal) WHERE document_id = 0;
CREATE INDEX numbers_external ON numbers (external_uuid) WHERE external_uuid <> '';

CREATE TABLE register (
    series_id    bigint NOT NULL,
    seq          bigint NOT NULL,
    kind         text COLLATE "C" NOT NULL,
    prefix       text   NOT NULL,
    period       text   NOT NULL,
    ordinal      bigint NOT NULL,
    number       text COLLATE "C" NOT NULL,
    issue_date   text   NOT NULL,
    key          text   NOT NULL,
    uuid         text   NOT NULL,
    content_hash bytea,
    actor        text   NOT NULL,
    reason       text   NOT NULL,
    at           bigint NOT NULL,
    hash         bytea  NOT NULL,
    PRIMARY KEY (series_id, seq)
);
CREATE INDEX register_acts ON register (number, series_id, seq) WHERE actor <> '';

CREATE TABLE notes (
    document_id bigint NOT NULL,
    seq         bigint NOT NULL,
    note        bytea  NOT NULL,
    PRIMARY KEY (document_id, seq)
);
