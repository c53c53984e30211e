# A coordinator on PostgreSQL, and with `--profile agent` an agent beside it. See docs/deploy.md.
name: benchfleet

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  postgres:
    image: docker.io/library/postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: benchfleet
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put one in deploy/docker/.env}
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [database]
    healthcheck:
      # Over TCP, because a temporary server answers on the socket while the database is created.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=benchfleet]
      interval: 5s
      start_period: 1m

  coordinator:
    <<: *confined
    build: {context: ../.., dockerfile: deploy/docker/coordinator.Dockerfile}
    depends_on:
      postgres: {condition: service_healthy}
    # Further settings, such as GitHub's.
    env_file: [{path: coordinator.env, required: false}]
    environment:
      BENCHFLEET_DATABASE_URL: postgresql://benchfleet@postgres/benchfleet
      PGPASSWORD: ${POSTGRES_PASSWORD}
      # There is no TLS here, so the ports are on loopback, for a proxy on the host.
      BENCHFLEET_BEHIND_PROXY: "true"
    ports: ["127.0.0.1:7420:7420", "127.0.0.1:7421:7421"]
    volumes: [coordinator:/var/lib/benchfleet]
    tmpfs: [/tmp]
    networks: [default, database]
    healthcheck:
      test:
        - CMD
        - python3
        - -c
        - import urllib.request as web; web.urlopen("http://127.0.0.1:7421/readyz", timeout=5)
      interval: 10s
      start_period: 1m

  agent:
    <<: *confined
    profiles: [agent]
    build: {context: ../.., dockerfile: deploy/docker/agent.Dockerfile}
    depends_on:
      coordinator: {condition: service_healthy}
    environment:
      BENCHFLEET_COORDINATOR: coordinator:7420
      BENCHFLEET_TLS: "false"
      BENCHFLEET_NAME: compose
      BENCHFLEET_JOIN_TOKEN: ${BENCHFLEET_JOIN_TOKEN:-}
    volumes: [agent:/var/lib/benchfleet]
    # Some builds compile programs in /tmp and run them.
    tmpfs: ["/tmp:exec"]
    # Stopping lets the job finish.
    stop_grace_period: 3h

networks:
  database: {internal: true}

volumes:
  postgres:
  coordinator:
  agent:
