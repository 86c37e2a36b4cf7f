# Set STORE, NAS_HOST and OWNER in a file called .env beside this one; see references/console.md.
services:
  episodic:
    build: .
    command: ["serve", "--host", "0.0.0.0", "--allow-host", "${NAS_HOST:-localhost}"]
    user: "${OWNER:-1000:1000}"
    ports:
      - "${PORT:-8900}:8900"
    environment:
      TZ: "${TZ:-UTC}"
    volumes:
      - state:/data # the catalog, the queue and the token: SQLite needs a local disk
      - "${STORE:?Set STORE to the folder that holds your memory}:/data/memory"
    init: true # reaps the background worker
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  state:
