# STREAMTAR_WRITE_TOKEN=... docker compose -f docker/compose.yaml up
name: streamtar

services:
  streamtar:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      STREAMTAR_WRITE_TOKEN: ${STREAMTAR_WRITE_TOKEN:?set it to a long random text}
      # Each of these is passed on only if it is set.
      STREAMTAR_READ_TOKEN:
      STREAMTAR_CORS_ORIGINS:
      STREAMTAR_MEMORY_MB:
      STREAMTAR_REST_AFTER:
      STREAMTAR_MAX_BODY_MB:
      STREAMTAR_MAX_IN_FLIGHT_MB:
      STREAMTAR_MAX_DEPTH:
      STREAMTAR_MAX_FIELDS:
      STREAMTAR_MAX_VALUE_LENGTH:
      STREAMTAR_MAX_ROWS:
      STREAMTAR_MAX_CELLS:
      STREAMTAR_MAX_STREAMS:
      STREAMTAR_MAX_QUERY_COST:
      STREAMTAR_MAX_QUERIES:
      STREAMTAR_BODY_TIMEOUT:
      STREAMTAR_KEY_HOURS:
      STREAMTAR_REPEAT_MINUTES:
      STREAMTAR_JOURNAL_MB:
      STREAMTAR_CHECK_SHARE:
      STREAMTAR_ALERTMANAGER_URL:
      STREAMTAR_WEBHOOK_URL:
      STREAMTAR_WEBHOOK_SECRET:
      STREAMTAR_PUBLIC_URL:
    ports:
      - "${STREAMTAR_PUBLISH:-127.0.0.1:8000}:8000"
    volumes:
      - data:/data
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    restart: unless-stopped
    stop_grace_period: 1m # a clean stop writes each stream's snapshot

volumes:
  data:
