# STREAMTAR_WRITE_TOKEN=... docker compose -f docker/compose.yaml up
name: streamtar

services:
  streamtar:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      STREAMTAR_WRITE_TOKEN: ${STREAMTAR_WRITE_TOKEN:?set it to a long random text}
      STREAMTAR_READ_TOKEN: ${STREAMTAR_READ_TOKEN:-}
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
