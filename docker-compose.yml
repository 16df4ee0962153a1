name: theta

x-theta: &theta
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    THETA_DATABASE_URL: postgresql://theta@/theta?host=/var/run/postgresql
    THETA_API_KEY: ${THETA_API_KEY:-}
  volumes:
    - data:/data
    - socket:/var/run/postgresql
  depends_on:
    database:
      condition: service_healthy

services:
  api:
    <<: *theta
    command: [theta, serve, --host, 0.0.0.0, --no-worker]
    ports:
      - 127.0.0.1:${THETA_PORT:-8000}:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as web; web.urlopen("http://127.0.0.1:8000/readyz", timeout=4)
      interval: 5s
      timeout: 5s
      start_period: 30s

  worker:
    <<: *theta
    command: [theta, worker]
    healthcheck:
      test: [CMD, theta, check]
      interval: 30s
      timeout: 20s
      start_period: 30s

  # It has no network, only a socket in a volume, so there is no password to leak or to forget.
  database:
    image: postgres:17.6-bookworm
    restart: unless-stopped
    network_mode: none
    environment:
      POSTGRES_USER: theta
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes:
      - database:/var/lib/postgresql/data
      - socket:/var/run/postgresql
    healthcheck:
      # Over loopback, since the short-lived server that sets up a new database answers the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, theta]
      interval: 2s
      timeout: 5s
      retries: 30

volumes:
  data:
  database:
  socket:
