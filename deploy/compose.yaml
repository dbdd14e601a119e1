# KNN Explorer for a team. See docs/hosting.md.
name: knn-explorer

services:
  app:
    build:
      context: ..
      args:
        WITH_DASK: ${KNN_WITH_DASK:-no}
        WITH_TEXT: ${KNN_WITH_TEXT:-no}
        KNN_TEXT_MODEL: ${KNN_TEXT_MODEL:-}
    restart: unless-stopped
    mem_limit: ${KNN_MEMORY:-4g}
    read_only: true
    tmpfs: ["/tmp:size=128m,mode=1777"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    networks: [inside]
    volumes:
      - projects:/store
      - ${KNN_TABLES:-./tables}:/data:ro
    environment:
      KNN_ALLOWED_HOSTS: ${KNN_HOST:?Set KNN_HOST to the name that people will type}
      KNN_DATA_DIR: /data
      KNN_CACHE_MB:
      KNN_HEAVY_JOBS:
      KNN_IDLE_MINUTES:
      KNN_MAX_FILE_MB:
      KNN_SCHEDULER:
      KNN_STORE_MB:
      KNN_THREADS:
      KNN_UPLOAD_MEMORY_MB:
      STREAMLIT_SERVER_BASE_URL_PATH:

  proxy:
    image: caddy:2.10
    command: [sh, /etc/caddy/start-proxy]
    restart: unless-stopped
    mem_limit: 256m
    depends_on: [app]
    ports: ["80:80", "443:443"]
    networks: [inside, outside]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - ./start-proxy:/etc/caddy/start-proxy:ro
      - certificates:/data
    environment:
      KNN_HOST: ${KNN_HOST:?Set KNN_HOST to the name that people will type}
      KNN_PASSWORD_HASH: ${KNN_PASSWORD_HASH:?Set KNN_PASSWORD_HASH from caddy hash-password}
      KNN_TLS: ${KNN_TLS:-internal}
      KNN_USER: ${KNN_USER:-team}

networks:
  # The app can reach nothing, and only the proxy can reach it.
  inside:
    internal: true
  outside:

volumes:
  certificates:
  projects:
