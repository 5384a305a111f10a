# PostgreSQL, Temporal, the API and any number of workers. Copy .env.example to .env first. See docs/docker.md.

x-lasting: &lasting
  restart: unless-stopped
  logging:
    driver: local # which rotates

x-wikifold: &wikifold
  <<: *lasting
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 35s # longer than WIKIFOLD_DRAIN_SECONDS
  depends_on:
    postgres:
      condition: service_healthy
    temporal-namespace:
      condition: service_completed_successfully
  environment:
    WIKIFOLD_DATABASE_URL: postgresql://wikifold@postgres:5432/wikifold
    PGPASSWORD: ${APP_DATABASE_PASSWORD:?Copy .env.example to .env and set the passwords}
    WIKIFOLD_TEMPORAL_ADDRESS: temporal:7233
    WIKIFOLD_TEMPORAL_NAMESPACE: wikifold
    WIKIFOLD_TEMPORAL_UI_URL: http://127.0.0.1:${TEMPORAL_UI_HOST_PORT:-8233}
    WIKIFOLD_PUBLIC_URL: ${WIKIFOLD_PUBLIC_URL:-http://127.0.0.1:${API_HOST_PORT:-8764}}
    WIKIFOLD_LOG_FORMAT: ${WIKIFOLD_LOG_FORMAT:-json}
    # Passed on if .env or the shell sets them.
    ANTHROPIC_API_KEY:
    ANTHROPIC_BASE_URL:
    OPENAI_API_KEY:
    OPENAI_BASE_URL:
    OLLAMA_BASE_URL:
    WIKIFOLD_MODEL:
    WIKIFOLD_CONTEXT_TOKENS:
    WIKIFOLD_DAILY_BUDGET:
    WIKIFOLD_CONCURRENCY:
    WIKIFOLD_EMBEDDING_MODEL:
    WIKIFOLD_DATABASE_CONNECTIONS:
    WIKIFOLD_DRAIN_SECONDS:
    WIKIFOLD_REQUESTS_PER_MINUTE:
    WIKIFOLD_MEGABYTES_PER_MINUTE:
    WIKIFOLD_NOTION_TOKEN:
    WIKIFOLD_NOTION_URL:
    WIKIFOLD_OPENVIKING_URL:
    WIKIFOLD_OPENVIKING_KEY:
    WIKIFOLD_LOG_LEVEL:
    WIKIFOLD_METRICS_TOKEN:
    FORWARDED_ALLOW_IPS:
    OTEL_EXPORTER_OTLP_ENDPOINT:
    OTEL_EXPORTER_OTLP_HEADERS:
    OTEL_SERVICE_NAME:
    OTEL_TRACES_SAMPLER:
    OTEL_TRACES_SAMPLER_ARG:
    TZ:

x-often: &often
  interval: 5s
  timeout: 5s
  retries: 6
  start_period: 2m

services:
  api:
    <<: *wikifold
    command: [wikifold, serve, --no-worker, --host, 0.0.0.0, --port, "8764"]
    ports: ["127.0.0.1:${API_HOST_PORT:-8764}:8764"]
    volumes: [home:/data/home, cache:/data/cache, backups:/backups]
    healthcheck:
      <<: *often
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8764/readyz')"]

  # A worker's home holds only a search index, which it builds from the database, so it needs no volume.
  worker:
    <<: *wikifold
    command: [wikifold, worker, --host, 0.0.0.0, --port, "8765"]
    deploy:
      replicas: ${WORKERS:-2}
    volumes: [cache:/data/cache, backups:/backups]
    healthcheck:
      <<: *often
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8765/readyz')"]

  postgres:
    <<: *lasting
    image: postgres:17.11-bookworm
    # Temporal may open 120 connections, and each Wikifold process 16.
    command: [postgres, -c, max_connections=400, -c, shared_buffers=256MB]
    shm_size: 256mb
    stop_grace_period: 1m
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Copy .env.example to .env and set the passwords}
      APP_DATABASE_PASSWORD: ${APP_DATABASE_PASSWORD:?Copy .env.example to .env and set the passwords}
      TEMPORAL_DATABASE_PASSWORD: ${TEMPORAL_DATABASE_PASSWORD:?Copy .env.example to .env and set the passwords}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./docker/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      <<: *often
      # Over TCP, because the server that runs databases.sql listens on a socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, postgres]

  temporal-schema:
    image: &admin-tools temporalio/admin-tools:1.32.1 # always the server's version
    command: [sh, /scripts/temporal-schema.sh]
    environment:
      SQL_PASSWORD: ${TEMPORAL_DATABASE_PASSWORD:?Copy .env.example to .env and set the passwords}
    volumes: [./docker/temporal-schema.sh:/scripts/temporal-schema.sh:ro]
    depends_on:
      postgres:
        condition: service_healthy

  # It has no login, so its port is not published.
  temporal:
    <<: *lasting
    image: temporalio/server:1.32.1
    environment:
      DB: postgres12 # the plugin for 12 and later
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${TEMPORAL_DATABASE_PASSWORD:?Copy .env.example to .env and set the passwords}
      BIND_ON_IP: 0.0.0.0
      NUM_HISTORY_SHARDS: "16" # fixed at the first start
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/config/dynamicconfig/wikifold.yaml
      LOG_LEVEL: warn
    volumes: [./docker/temporal.yaml:/etc/temporal/config/dynamicconfig/wikifold.yaml:ro]
    depends_on:
      temporal-schema:
        condition: service_completed_successfully
    healthcheck:
      <<: *often
      test: [CMD, nc, -z, 127.0.0.1, "7233"]

  temporal-namespace:
    image: *admin-tools
    command: [sh, /scripts/temporal-namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: wikifold
    volumes: [./docker/temporal-namespace.sh:/scripts/temporal-namespace.sh:ro]
    depends_on:
      temporal:
        condition: service_healthy

  temporal-ui:
    <<: *lasting
    image: temporalio/ui:2.54.1
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DEFAULT_NAMESPACE: wikifold
    ports: ["127.0.0.1:${TEMPORAL_UI_HOST_PORT:-8233}:8080"]
    depends_on:
      temporal-namespace:
        condition: service_completed_successfully
    healthcheck:
      <<: *often
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/healthz"]

volumes:
  postgres:
  home:
  cache:
  backups:
