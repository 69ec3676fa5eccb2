-- The shop's own tables, for PostgreSQL, MySQL or MariaDB. "gapless relay --print-ddl" prints the outbox table.
CREATE TABLE orders (
  id bigint PRIMARY KEY,
  total varchar(20) NOT NULL,
  invoice_series varchar(64) NOT NULL,
  invoice_key varchar(200) NOT NULL UNIQUE,
  invoice_status varchar(20),
  invoice_number varchar(100),
  invoice_version bigint NOT NULL DEFAULT 0
);

CREATE TABLE handled_events (
  source varchar(255) NOT NULL,
  id varchar(255) NOT NULL,
  PRIMARY KEY (source, id)
);
