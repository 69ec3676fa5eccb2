-- docs/storage.md describes these tables. Times are microseconds since 1970, and 0 is "none".
-- +goose Up
CREATE TABLE installation (
    id           bigint PRIMARY KEY CHECK (id = 1),
    uuid         text  NOT NULL,
    keyring_hash bytea NOT NULL,
    lineage      text  NOT NULL,
    sealing_key  bigint NOT NULL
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
    reconciliation   text   NOT NULL DEFAULT '',
    indexed_to       bigint NOT NULL DEFAULT 0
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
    traceparent    text   NOT NULL,
    created_at     bigint NOT NULL,
    UNIQUE (key, series_id)
);

CREATE TABLE revisions (
    document_id  bigint NOT NULL,
    revision     bigint NOT NULL,
    wish_date    text   NOT NULL,
    wish_prefix  text   NOT NULL,
    wish_kind    text   NOT NULL,
    fingerprint  bytea,
    content_hash bytea,
    summary      bytea,
    payload      bytea,
    form         bytea,
    PRIMARY KEY (document_id, revision)
);
-- Sealed bytes do not compress.
ALTER TABLE revisions ALTER COLUMN payload SET STORAGE EXTERNAL, ALTER COLUMN form SET STORAGE EXTERNAL;

CREATE TABLE live (
    id         bigint PRIMARY KEY,
    status     text COLLATE "C" NOT NULL,
    revision   bigint NOT NULL,
    prefix     text COLLATE "C" NOT NULL,
    period     text COLLATE "C" NOT NULL,
    ordinal    bigint NOT NULL,
    number     text   NOT NULL,
    issue_date text   NOT NULL,
    issue_time text   NOT NULL,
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
    due_at     bigint NOT NULL,
    numbered_at bigint NOT NULL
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
    issue_time text   NOT NULL,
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

CREATE TABLE search_tokens (
    token       bytea  NOT NULL,
    document_id bigint NOT NULL,
    PRIMARY KEY (token, document_id)
);
CREATE INDEX search_tokens_document ON search_tokens (document_id);

CREATE TABLE retained (
    document_id bigint PRIMARY KEY,
    series_id   bigint NOT NULL,
    final_at    bigint NOT NULL
);
CREATE INDEX retained_age ON retained (series_id, final_at);

CREATE TABLE deliveries (
    document_id bigint PRIMARY KEY,
    series_id   bigint NOT NULL,
    due_at      bigint NOT NULL,
    looks       bigint NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
CREATE INDEX deliveries_due ON deliveries (series_id, due_at, document_id);

CREATE TABLE sinks (
    name         text COLLATE "C" PRIMARY KEY,
    types        text   NOT NULL,
    series       text   NOT NULL,
    courier      bigint NOT NULL DEFAULT 0,
    leased_until bigint NOT NULL DEFAULT 0,
    error        text   NOT NULL DEFAULT ''
) WITH (fillfactor = 20);

CREATE TABLE events (
    id     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    sink   text COLLATE "C" NOT NULL,
    at     bigint NOT NULL,
    count  bigint NOT NULL,
    parcel bytea  NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false,
    toast.autovacuum_vacuum_scale_factor = 0, toast.autovacuum_vacuum_threshold = 1000);
ALTER TABLE events ALTER COLUMN parcel SET STORAGE EXTERNAL;
CREATE INDEX events_sink ON events (sink, id);

CREATE TABLE letters (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    digest      text COLLATE "C" NOT NULL UNIQUE,
    state       text COLLATE "C" NOT NULL,
    series      text COLLATE "C" NOT NULL,
    received_at bigint NOT NULL,
    cover       bytea  NOT NULL,
    body        bytea  NOT NULL
);
CREATE INDEX letters_state ON letters (state, id);

CREATE TABLE tokens (
    id         text COLLATE "C" PRIMARY KEY,
    hash       text COLLATE "C" NOT NULL UNIQUE,
    name       text   NOT NULL,
    scopes     text   NOT NULL,
    series     text   NOT NULL,
    created_by text   NOT NULL,
    created_at bigint NOT NULL,
    expires_at bigint NOT NULL,
    revoked_at bigint NOT NULL
);

CREATE TABLE sealing_keys (
    id           bigint PRIMARY KEY,
    fingerprint  text   NOT NULL,
    activated_at bigint NOT NULL
);

CREATE TABLE nodes (
    id      bigint PRIMARY KEY,
    name    text   NOT NULL,
    keys    text   NOT NULL,
    seen_at bigint NOT NULL
) WITH (fillfactor = 20);

CREATE TABLE resources (
    name       text COLLATE "C" PRIMARY KEY,
    capacity   bigint NOT NULL,
    winners    bigint NOT NULL,
    created_at bigint NOT NULL,
    CHECK (winners <= capacity)
) WITH (fillfactor = 70);

CREATE TABLE claims (
    resource text COLLATE "C" NOT NULL,
    rank     bigint NOT NULL,
    claimant text COLLATE "C" NOT NULL,
    claim_id text   NOT NULL,
    at       bigint NOT NULL,
    PRIMARY KEY (resource, rank),
    UNIQUE (claimant, resource)
);
