# docs/settings.md has every key. Relative paths start at this file's folder.
listen: 127.0.0.1:8420
data_dir: ../gapless-data

targets:
  integrator:
    url: http://127.0.0.1:8421 # gapless sandbox
    timeout: 2s
    settle: 5s # short enough to try repairs with; a real target needs minutes

series:
  invoices:
    target: integrator
    format: "{prefix}{yyyy}{n:9}"
    prefixes: [ABC]
    reset: yearly
    timezone: Europe/Istanbul
    backdate_days: 7
    schema: invoice.schema.json
  receipts: # on the local target: numbered and registered, and sent nowhere
    format: "R-{yyyy}-{n:6}"
    reset: yearly
    timezone: Europe/Istanbul
