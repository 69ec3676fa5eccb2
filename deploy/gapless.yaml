# The configuration for compose.yaml. Add your targets and series.
data_dir: /data
database: ${DATABASE_URL}
rabbitmq:
  url: ${RABBITMQ_URL}

series:
  receipts:
    format: "R-{yyyy}-{n:6}"
    reset: yearly
    timezone: Europe/Istanbul
