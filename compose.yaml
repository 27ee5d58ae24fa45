# A team's server: see docs/team.md. The variables come from a file named .env beside this one.
name: crumbs

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: crumbs
      POSTGRES_DB: crumbs
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql/data
    shm_size: 256mb
    healthcheck:
      # Over TCP, because the server that the image starts for its first set-up listens only on a socket file.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "crumbs"]
      interval: 2s
      retries: 30

  crumbs:
    build: .
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    stop_grace_period: 15s
    depends_on:
      database: {condition: service_healthy}
    environment:
      CRUMBS_DATABASE_URL: postgresql://crumbs@database/crumbs
      PGPASSWORD: ${POSTGRES_PASSWORD}
      CRUMBS_KEY:  # passed on only if it is set
    ports:
      - 127.0.0.1:4318:4318
      - 127.0.0.1:4317:4317
    # volumes:
    #   - ./crumbs.toml:/etc/crumbs/crumbs.toml:ro

  proxy:
    image: caddy:2
    profiles: [tls]
    restart: unless-stopped
    command: ["caddy", "reverse-proxy", "--from", "${CRUMBS_DOMAIN:-localhost}", "--to", "crumbs:4318"]
    depends_on: [crumbs]
    ports:
      - 80:80
      - 443:443
    volumes:
      - certificates:/data

volumes:
  database:
  certificates:
