# One node with PostgreSQL and RabbitMQ; see docs/deployment.md. The passwords go into URLs, so use letters and digits.
name: gapless

services:
  gapless:
    build: ..
    restart: unless-stopped
    # Longer than the targets' timeout, so that calls under way are recorded.
    stop_grace_period: 30s
    ports: ["127.0.0.1:8420:8420"]
    environment:
      GAPLESS_CONFIG: /etc/gapless/gapless.yaml
      GAPLESS_ADMIN_TOKEN: ${GAPLESS_ADMIN_TOKEN:?}
      DATABASE_URL: postgres://gapless:${POSTGRES_PASSWORD:?}@postgres/gapless
      RABBITMQ_URL: amqp://gapless:${RABBITMQ_PASSWORD:?}@rabbitmq/
    volumes:
      - ./gapless.yaml:/etc/gapless/gapless.yaml:ro
      - keyring:/data
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:15.18-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: gapless
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, gapless]
      interval: 2s
      retries: 30

  rabbitmq:
    image: rabbitmq:4.2.1
    restart: unless-stopped
    # The broker keeps its queues under its host name.
    hostname: rabbitmq
    ports: ["127.0.0.1:5672:5672"]
    environment:
      RABBITMQ_DEFAULT_USER: gapless
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?}
    volumes: ["rabbitmq:/var/lib/rabbitmq"]

volumes:
  keyring:
  postgres:
  rabbitmq:
