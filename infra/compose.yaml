# Scheduled audits on one machine. docs/guides/deployment.md lists the variables that this file reads.
name: saliency

x-saliency: &saliency
  image: saliency-ops
  pull_policy: never # ray-head builds it for all; an image of that name elsewhere would be someone else's
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# The scheduler, the driver and the workers must find the corpus, the store and the model at the same paths.
x-corpus: &corpus
  type: bind
  source: ${CORPUS_DIR:?set it to the absolute path of the corpus folder}
  target: /corpus
  read_only: true
  bind:
    create_host_path: false

x-node: &node
  <<: *saliency
  shm_size: 512m
  volumes: [*corpus, "store:/store", "cache:/home/saliency/.cache"]

x-node-environment: &node-environment
  RAY_AUTH_MODE: token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it to a long random string}
  AWS_EC2_METADATA_DISABLED: ${AWS_EC2_METADATA_DISABLED:-true}
  # Passed on only where they are set.
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_SESSION_TOKEN:
  AWS_DEFAULT_REGION:
  AWS_ENDPOINT_URL:
  AZURE_STORAGE_CONNECTION_STRING:
  HF_TOKEN:
  HF_HUB_OFFLINE:
  SALIENCY_REDACT_KEY:

x-prefect-client: &prefect-client
  PREFECT_API_URL: http://prefect:4200/api
  PREFECT_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?set it to a long random string}

x-patience: &patience
  interval: 10s
  timeout: 5s
  retries: 6
  start_period: 2m

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_DB: prefect
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a long random string}
    volumes: ["postgres:/var/lib/postgresql"]
    networks: [database]
    healthcheck:
      <<: *patience
      # Over TCP, because the server that sets up a new database answers on the socket and then stops.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=prefect]

  prefect:
    <<: *saliency
    command: prefect server start --host 0.0.0.0 --port 4200
    environment:
      PREFECT_SERVER_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?set it to a long random string}
      PREFECT_SERVER_DATABASE_DRIVER: postgresql+asyncpg
      PREFECT_SERVER_DATABASE_HOST: postgres
      PREFECT_SERVER_DATABASE_PORT: "5432"
      PREFECT_SERVER_DATABASE_NAME: prefect
      PREFECT_SERVER_DATABASE_USER: prefect
      PREFECT_SERVER_DATABASE_PASSWORD: ${POSTGRES_PASSWORD:?set it to a long random string}
      PREFECT_SERVER_UI_API_URL: /api # relative, so that the UI also works through a tunnel
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
    ports: ["127.0.0.1:4200:4200"]
    networks: [default, database]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, wget, --quiet, --output-document=-, "http://127.0.0.1:4200/api/ready"]

  # It has no CPUs to give, so it runs drivers and no actors. Only counts pass through the object stores.
  ray-head:
    <<: *node
    build:
      context: ..
      dockerfile: infra/Dockerfile
      args:
        TORCH_INDEX: ${TORCH_INDEX:-}
    command: ray start --block --head --port 6379 --num-cpus 0 --dashboard-host 0.0.0.0 --object-store-memory 268435456
    environment:
      <<: [*node-environment, *prefect-client]
    ports: ["127.0.0.1:8265:8265"]
    healthcheck:
      <<: *patience
      # The first answers before the node is up, even one that then fails to start.
      test:
        - CMD
        - wget
        - --quiet
        - --output-document=-
        - http://127.0.0.1:8265/api/gcs_healthz
        - http://127.0.0.1:52365/api/local_raylet_healthz

  ray-worker:
    <<: *node
    command: ray start --block --address ray-head:6379 --object-store-memory 268435456
    environment: *node-environment
    depends_on:
      ray-head: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, wget, --quiet, --output-document=-, "http://127.0.0.1:52365/api/local_raylet_healthz"]

  scheduler:
    <<: *node
    command: saliency schedule /etc/saliency/audit.toml
    environment:
      <<: [*node-environment, *prefect-client]
      PREFECT_RUNNER_SERVER_ENABLE: "true" # on this container's loopback; it fails once the runner stops polling
    configs:
      - {source: audit, target: /etc/saliency/audit.toml}
    depends_on:
      prefect: {condition: service_healthy}
      ray-worker: {condition: service_healthy}
    stop_grace_period: 1m
    healthcheck:
      <<: *patience
      test: [CMD, wget, --quiet, --output-document=-, "http://localhost:8080/health"]

configs:
  audit:
    file: ${AUDIT_CONFIG:-./audit.toml}

networks:
  database:
    internal: true

volumes:
  cache:
  postgres:
  store:
