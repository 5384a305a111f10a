# One container, with SQLite and a local Temporal server inside it. See docs/docker.md.
services:
  wikifold:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 35s
    ports: ["127.0.0.1:8764:8764"]
    environment:
      ANTHROPIC_API_KEY:
      WIKIFOLD_MODEL:
      WIKIFOLD_DAILY_BUDGET:
      TZ:
    volumes: [data:/data, backups:/backups]
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8764/readyz')"]
      interval: 30s

volumes:
  data:
  backups:
