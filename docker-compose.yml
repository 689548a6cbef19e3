# docker compose up --detach
# docker compose exec api cat /secrets/PAGEHOUND_API_KEY
# See docs/deployment.md.
name: pagehound

x-confined: &confined
  init: true
  user: "999:999"
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-pagehound: &pagehound
  <<: *confined
  build:
    context: .
    dockerfile: docker/Dockerfile
  environment:
    PAGEHOUND_SECRETS_DIR: /secrets
    PAGEHOUND_BLOB_URL: /blobs
    PAGEHOUND_WEBHOOK_ALLOW: ${PAGEHOUND_WEBHOOK_ALLOW:-}
    PAGEHOUND_WORKER_PROCESSES: ${PAGEHOUND_WORKER_PROCESSES:-}
  volumes:
    - secrets:/secrets:ro
    - blobs:/blobs
  # Copies of large uploads pass through here, and must not outlast a crash.
  tmpfs: /tmp
  depends_on: [redis]
  restart: unless-stopped
  stop_grace_period: 30s

x-worker: &worker
  <<: *pagehound
  # The image's check asks the front end, which a worker does not run.
  healthcheck:
    disable: true

services:
  init:
    <<: *worker
    command: [python, /opt/pagehound/make_secrets.py, "redis:6379"]
    volumes:
      - secrets:/secrets
    depends_on: []
    network_mode: none
    restart: "no"

  redis:
    <<: *confined
    image: redis:7.2-bookworm
    command: >-
      redis-server /secrets/redis.conf --port 6379 --dir /data
      --appendonly yes --appendfsync always --save "" --maxmemory-policy noeviction
    volumes:
      - secrets:/secrets:ro
      - redis:/data
    depends_on:
      init:
        condition: service_completed_successfully
    restart: unless-stopped

  api:
    <<: *pagehound
    command: [pagehound, api]
    ports:
      - 127.0.0.1:${PAGEHOUND_PORT:-8000}:8000

  descriptor:
    <<: *worker
    command: [pagehound, worker, descriptor]

  crf:
    <<: *worker
    command: [pagehound, worker, crf]

  delivery:
    <<: *worker
    command: [pagehound, worker, delivery]

volumes:
  secrets:
  redis:
  blobs:
