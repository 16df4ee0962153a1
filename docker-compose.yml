name: theta

# Each is passed on only if it is set.
x-storage: &storage
  AWS_ENDPOINT_URL:
  AWS_DEFAULT_REGION:
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_SESSION_TOKEN:
  AWS_CA_BUNDLE:
  AWS_REQUEST_CHECKSUM_CALCULATION:

# The CA bundle is a file on the host, so it is mounted at the path that the variable gives.
x-ca-bundle: &ca-bundle ${AWS_CA_BUNDLE:-/dev/null}:${AWS_CA_BUNDLE:-/etc/no-ca-bundle}:ro

x-dask: &dask
  build: .
  init: true
  restart: unless-stopped
  profiles: [cluster]

x-theta: &theta
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    <<: *storage
    THETA_DATA_DIR: /data
    THETA_DATABASE_URL: ${THETA_DATABASE_URL:-postgresql://theta@/theta?host=/var/run/postgresql}
    THETA_API_KEY:
    THETA_MAX_UPLOAD_BYTES:
    THETA_FIT_MEMORY_BYTES:
    THETA_STORAGE_URL:
    THETA_DASK_ADDRESS:
    THETA_MAX_QUEUED_JOBS:
    THETA_MAX_JOB_SECONDS:
    THETA_LEASE_SECONDS:
    THETA_STALL_SECONDS:
    THETA_WEB_PROCESSES:
    THETA_CORS_ORIGINS:
    THETA_LOG_LEVEL:
  volumes:
    - data:/data
    - socket:/var/run/postgresql
    - *ca-bundle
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
    networks: [default, cluster]
    healthcheck:
      test: [CMD, theta, check]
      interval: 30s
      timeout: 20s
      start_period: 30s

  # Dask runs any code that it is sent, so only the workers share its network, which has no ports.
  dask-scheduler:
    <<: *dask
    command: [dask, scheduler, --port, "8786", --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    networks: [cluster]

  dask-worker:
    <<: *dask
    command:
      [dask, worker, "tcp://dask-scheduler:8786", --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    environment: *storage
    networks: [cluster]
    volumes:
      - data:/data:ro
      - *ca-bundle
    depends_on: [dask-scheduler]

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

networks:
  cluster:

volumes:
  data:
  database:
  socket:
