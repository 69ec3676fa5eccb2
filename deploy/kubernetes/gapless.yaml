# The nodes' configuration. Add your targets and series, and their secrets to the secret "gapless".
listen: 0.0.0.0:8420
database: ${DATABASE_URL}
keyring: /etc/gapless-keyring/keyring.json

series:
  receipts:
    format: "R-{yyyy}-{n:6}"
    reset: yearly
    timezone: Europe/Istanbul
