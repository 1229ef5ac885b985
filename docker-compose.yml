# `docker compose up` serves http://localhost:8000. Add `--scale upright=3` for more replicas.
x-locked-down: &locked-down
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 150s
  logging:
    driver: local

services:
  upright:
    <<: *locked-down
    build: &build
      context: .
      args:
        EXTRAS: "[${UPRIGHT_EXTRAS:-heic,pdf}]" # "pdf" leaves out the HEIC decoder, which is GPL.
    mem_limit: ${UPRIGHT_MEMORY:-2GB} # For each replica, which budgets its work to fit.
    environment:
      - UPRIGHT_API_KEY
      - UPRIGHT_CORS_ORIGINS
      - UPRIGHT_MEMORY
      - UPRIGHT_WORKERS

  nginx:
    <<: *locked-down
    image: nginx:1.28-alpine
    user: nginx
    entrypoint: [nginx, -e, stderr, -c, /etc/upright/nginx.conf]
    command: [-g, "daemon off;"]
    volumes: ["./service/deploy:/etc/upright:ro"]
    shm_size: 1gb # Holds the uploads in flight.
    mem_limit: 1280mb
    ports: ["${UPRIGHT_PUBLISH:-127.0.0.1:8000}:8080"]
    depends_on:
      upright:
        condition: service_healthy

  # Corrects the photos in a folder, in place, as they arrive. It starts only when named:
  # UPRIGHT_PHOTOS=/srv/scans UPRIGHT_USER=$(id -u):$(id -g) docker compose up -d watch
  watch:
    <<: *locked-down
    profiles: [watch]
    build: *build
    command: [fix, /photos, --in-place, --watch]
    user: ${UPRIGHT_USER:-1000:1000} # The owner of the photos.
    mem_limit: ${UPRIGHT_MEMORY:-2GB}
    network_mode: none
    healthcheck:
      disable: true # The image's check asks the HTTP service.
    volumes:
      - type: bind
        source: ${UPRIGHT_PHOTOS:-./photos}
        target: /photos
        bind:
          create_host_path: false # A mistyped folder is an error.
      - cache:/cache

volumes:
  cache:
