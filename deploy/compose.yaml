# UNTESTED: this file and the Dockerfile have never been run under a container engine. The programs, commands
# and variables in them are those of tests/defs/test_cluster.py. See docs/operations.md.
name: rivertemp

x-rivertemp: &rivertemp
  # No `image`: Compose can fail when two services build one tag. Their two tags share every layer.
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: true
  restart: unless-stopped

# A name with no value is passed on from deploy/.env, if it is set there.
x-environment: &environment
  RIVERTEMP_LAKE: ${RIVERTEMP_LAKE:?set it in deploy/.env}
  RIVERTEMP_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in deploy/.env}@redis:6379/0
  RIVERTEMP_LEASE_S:
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_DEFAULT_REGION:
  AWS_ENDPOINT_URL:

services:
  # The coordinator: the UI, the schedules, the downloads, and the only reader of your own files.
  ui:
    <<: *rivertemp
    # Every address of the container, which the host publishes on its loopback alone: the UI has no login.
    command: rivertemp ui --host 0.0.0.0
    ports: ["127.0.0.1:3000:3000"]
    stop_grace_period: 1m
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_started}
    environment:
      <<: *environment
      RIVERTEMP_POSTGRES_URL: postgresql+psycopg2://rivertemp:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres:5432/rivertemp
      RIVERTEMP_STUDIES:
      RIVERTEMP_WEBHOOK_URL:
      RIVERTEMP_TIMEOUT_S:
      RIVERTEMP_RETRY_WAIT_S:
      RIVERTEMP_USGS_URL:
      RIVERTEMP_INMET_URL:
      RIVERTEMP_KAGGLE_URL:
      RIVERTEMP_OPEN_METEO_ARCHIVE_URL:
      RIVERTEMP_OPEN_METEO_FORECAST_URL:
      RIVERTEMP_OPEN_METEO_PREVIOUS_RUNS_URL:
      API_USGS_PAT:
      KAGGLE_API_TOKEN:
      OPEN_METEO_API_KEY:
    volumes:
      - ${WORKSPACE:?set it in deploy/.env}:/workspace:ro
      - state:/home/rivertemp/.local/state

  worker:
    <<: *rivertemp
    command: celery -A rivertemp_pipeline.defs.worker worker
    depends_on: [redis]
    environment: *environment
    deploy: {replicas: 2}

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: rivertemp
      POSTGRES_PASSWORD:
    healthcheck: {test: pg_isready -h 127.0.0.1 -U rivertemp, interval: 5s, retries: 20}
    volumes: ["history:/var/lib/postgresql/data"]

  redis:
    image: redis:7
    restart: unless-stopped
    # A build waits for the steps in the queue, so they must outlast a restart.
    command: ["redis-server", "--appendonly", "yes", "--requirepass", "${REDIS_PASSWORD}"]
    volumes: ["queue:/data"]

volumes: {state: {}, history: {}, queue: {}}
