# One container, with SQLite and a local Temporal server inside it. See docs/docker.md.
services:
  wikifold:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 35s
    ports: ["127.0.0.1:8764:8764"]
    environment:
      # Passed on if .env or the shell sets them.
      WIKIFOLD_PUBLIC_URL:
      WIKIFOLD_LOG_FORMAT:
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
    volumes: [data:/data, backups:/backups]
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8764/readyz')"]
      interval: 30s

volumes:
  data:
  backups:
