# What each key of the configuration means. reference_test.go makes docs/settings.md from this file and the structs.
# "Its keys are in [page]" leaves a key's own keys to that page, and the test looks for them there.
listen: The address of the API and the console.
data_dir: The folder for `gapless.db`, `keyring.json` and `admin-token`. It is created with mode 0700.
database: A `postgres://` URL. Without it, `gapless` uses SQLite. See [Storage](storage.md#running-on-postgresql).
lossless_failover: Set it if replication is synchronous. A [failover](backup.md#postgresql) then halts no series.
keyring: The [keyring](glossary.md#keyring) file. Its default follows `data_dir`. All nodes need the same one. `gapless keys init` creates it. So does a node that starts on a new database.
max_payload_bytes: The size of the largest payload. It can be up to 16 MiB.
max_metric_labels: How many series, targets and sinks have [labels of their own](monitoring.md#metrics) in the metrics.
targets: The [targets](#targets), by name. A name has 1 to 64 letters, digits, dots, dashes or underscores.
series: The [series](#series), by name. The rule for names is the same.
rules: Lists of [XSD and Schematron files](xml.md#rules), by name.
rabbitmq: The [broker](#rabbitmq) from which documents come.
events: The [sinks](#events) that receive events.
field_keys: The [keys](#field_keys) that encrypt personal fields in messages and events.
outbound_allow: Private networks, as CIDRs, that [targets and sinks made through the API](tenants.md#addresses) may reach.
tls: The node's own [certificate](#tls).
archive: The place of the [archive](#archive).

targets.kind: "`http` for an [adapter](target-adapter.md), [`mapped`](mapped.md) for an API that you describe here, or [`nilvera` or `izibiz`](integrators.md)."
targets.url: The address to call. `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` apply.
targets.headers: Headers for every call to an `http` or `mapped` target.
targets.tls: A client certificate, and the authorities to trust in place of the system's.
targets.tls.cert: The client certificate, as PEM.
targets.tls.key: Its private key, as PEM.
targets.tls.ca: The authorities' certificates, as PEM.
targets.tls.cert_file: A file in place of `cert`. The API does not take file names.
targets.tls.key_file: A file in place of `key`.
targets.tls.ca_file: A file in place of `ca`.
targets.secrets: For `mapped`. Secret values, by name, that the calls can use.
targets.basic: For `mapped`. HTTP basic authentication. Its keys are in [Mapped targets](mapped.md).
targets.oauth2: For `mapped`. The OAuth 2 client credentials grant. Its keys are in [Mapped targets](mapped.md).
targets.login: For `mapped`. A call that opens a session. Its keys are in [Mapped targets](mapped.md).
targets.send: For `mapped`. The call that sends a document. Its keys are in [Mapped targets](mapped.md).
targets.lookup: For `mapped`. The call that finds a document by its UUID. Its keys are in [Mapped targets](mapped.md).
targets.lookup_by_number: For `mapped`. The call that finds a document by its number. Its keys are in [Mapped targets](mapped.md).
targets.revoke: For `mapped`. The call that withdraws an issued document. Its keys are in [Mapped targets](mapped.md).
targets.api_key: For `nilvera`, which requires it. The API key from the portal.
targets.template_uuid: For `nilvera`. The stylesheet that Nilvera adds. Without it, the account's default applies.
targets.username: For `izibiz`, which requires it. The web service's user name.
targets.password: For `izibiz`, which requires it. That user's password.
targets.sender_alias: For `izibiz`. The account's sending unit (GB). Without it, İzibiz chooses.
targets.xslt_name: For `izibiz`. The stylesheet that İzibiz adds to a document that has none.
targets.auth_url: For `izibiz`. The address of the login service. [Integrators](integrators.md#settings) has the defaults of all four addresses.
targets.efatura_url: For `izibiz`. The address of the e-Fatura service.
targets.earsiv_url: For `izibiz`. The address of the e-Arşiv service.
targets.irsaliye_url: For `izibiz`. The address of the e-İrsaliye service.
targets.timeout: The time limit of one call. If a node is killed, its documents wait this long and 2 s more.
targets.concurrency: How many calls one node makes at the same time. The target's series [share them](protocol.md#many-series). A higher value empties a queue faster, but leaves more numbers open during an outage.
targets.rate: The most calls a second, over all nodes and including lookups. 0 means no limit. A node may catch up on 50 ms of unused rate.
targets.retry: How failed calls are repeated.
targets.retry.min: The first wait, for a document and for the circuit breaker.
targets.retry.max: The longest wait.
targets.retry.attempts: How often a document may fail while others succeed. After that it is [held as `exhausted`](runbook.md#exhausted).
targets.poll: The first wait before a pending document is looked up. The wait doubles up to 16 times this value, or up to `retry.max` if that is longer. It also sets the pace of [delivery tracking](efatura.md#delivery). The integrators have their own defaults.
targets.settle: How long after its deadline an attempt may still arrive at the target. If it is too short, `gapless` may [free a number that is used](protocol.md#clear-numbers). If it is too long, repairs only start later.

series.target: The name of the target. The target `local` always exists, and makes no call.
series.issuer: The company that issues, if one target serves several. Numbers are unique for each target and issuer.
series.format: How a number is [printed](configuration.md#formats). Put quotes around it in YAML.
series.prefixes: Each prefix has its own counters. All of them share the series' keys.
series.reset: When counting starts again. Use `never`, `yearly`, `monthly`, `weekly` or `daily`. Periods then have names such as `2026`, `2026-12`, `2026-W52` and `2026-12-25`.
series.timezone: The time zone of documents' dates. You must set it with a `reset`. The zone data is built in.
series.year_starts: The first day of a fiscal year, as `"MM-DD"`. Its period is named after the year in which it starts.
series.continue_from: Where a former system stopped, with one item for each counter.
series.continue_from.prefix: The counter's prefix, such as `ABC`.
series.continue_from.period: The counter's period, such as `"2026"`.
series.continue_from.last: The last ordinal that the former system used.
series.continue_from.last_date: The date of that document, such as `"2026-06-30"`.
series.max: The last ordinal of each counter, if you were granted a range. With 0, only the format limits it.
series.backdate_days: How many days in the past an `issue_date` may be.
series.ordered: Keeps at most one number of a counter open. Use it for a target that accepts only the last number plus one.
series.on_reject: With `hold`, a rejected document keeps its number and waits for you. With `reuse`, it fails and another document gets its number. `reuse` is the default when `ordered` is set.
series.searchable: Up to 16 JSON pointers, or paths in the XML, to [search](security.md#search) by.
series.retain_payloads: The days after which a final document is [erased](security.md#erasure). 0 means never.
series.encoding: With `json`, the payload is sent as you gave it. With `ubl-tr`, it becomes [UBL-TR](ubl-tr.md). With `xml`, it is [any XML document](xml.md).
series.max_queued: How many documents may [wait for a number](tenants.md#fair-shares). 0 means no limit.
series.rules: The name of the [rules](xml.md#rules) that each document must pass.
series.archive_after_days: The days after which a final document is [archived](archive.md). 0 means never.
series.ubl_tr: The supplier and the other settings of the encoding `ubl-tr`. Its keys are in [UBL-TR payloads](ubl-tr.md#settings).
series.xml: Where `gapless` writes into a document of the encoding `xml`.
series.xml.number: The path of the number, such as `/Invoice/ID`.
series.xml.issue_date: The path of the date.
series.xml.uuid: The path of the UUID. It is optional.
series.schema: A JSON Schema file that payloads must match. The API takes the schema itself. `format` is enforced, and a `$ref` must stay inside the schema.

rabbitmq.url: The broker's `amqp://` or `amqps://` URL. See [Intake from RabbitMQ](rabbitmq.md).
rabbitmq.queue: The queue to consume. A second queue has the same name with `.interactive` added.

events.name: The sink's name. Its undelivered [events](events.md) are stored under it.
events.webhook: The URL that receives the events.
events.secret: The key that signs a webhook. While you replace it, give the old and the new one with a space between them.
events.exchange: A topic exchange at `rabbitmq.url`, in place of a webhook.
events.types: The types of event to deliver. `*` matches anything. The default is all.
events.series: The series whose events to deliver. A name may end in `*`. The default is all.
events.payload: Adds the document's payload to its events.

field_keys.id: The key's name, which is written into each [encrypted field](security.md#personal-fields).
field_keys.key: 32 random bytes in base64. The first key of the list encrypts, and all of them decrypt.

tls.cert_file: The certificate, as a PEM file. With it, the node speaks only [TLS](security.md#tls).
tls.key_file: Its private key, as a PEM file.

archive.url: A `file://` folder or an `s3://` bucket. With SQLite, the default is the folder `archive` in `data_dir`. See [Archive old documents](archive.md).
archive.endpoint: The address of an S3 server other than Amazon's.
archive.region: The bucket's region.
