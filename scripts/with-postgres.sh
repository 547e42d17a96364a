#!/usr/bin/env bash
# Runs a command with PGHOST, PGPORT and PGUSER naming a new PostgreSQL server on
# loopback, which is deleted afterwards. Installs PostgreSQL if it is missing.
set -euo pipefail
conda_prefix=$(cd "$(dirname "$0")/.." && pwd)/.tools/postgres

find_programs() {
  local initdb
  for initdb in "$(command -v initdb || true)" /usr/lib/postgresql/*/bin/initdb "$conda_prefix/bin/initdb"; do
    if [ -x "$initdb" ]; then
      programs=$(dirname "$initdb")
      return
    fi
  done
  return 1
}

install_programs() {
  if command -v apt-get >/dev/null && [ "$(id -u)" = 0 ]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y postgresql
  elif command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$conda_prefix" -c conda-forge postgresql
  elif command -v apt-get >/dev/null; then
    sudo apt-get update -qq
    sudo apt-get install -qq -y postgresql
  else
    echo "PostgreSQL is missing: install it, with initdb on PATH, or install micromamba" >&2
    return 1
  fi
}

find_programs || { install_programs >&2 && find_programs; }

home=$(mktemp -d)
# The server will not run as root.
if [ "$(id -u)" = 0 ]; then
  chown nobody "$home"
  as_server() { (cd "$home" && runuser -u nobody -- "$@"); }
else
  as_server() { "$@"; }
fi
remove_server() {
  as_server "$programs/pg_ctl" stop --silent --mode immediate --pgdata "$home/data" || true
  rm -rf "$home"
}
trap remove_server EXIT

as_server "$programs/initdb" --pgdata "$home/data" --username postgres --auth trust --encoding UTF8 --no-locale --no-sync >/dev/null
export PGHOST=127.0.0.1 PGUSER=postgres PGPORT
# A port is free if the server can take it. These lie below the range that clients draw from.
for attempt in 1 2 3 4 5; do
  PGPORT=$((20000 + RANDOM % 10000))
  settings="-c port=$PGPORT -c listen_addresses=$PGHOST -c unix_socket_directories= -c fsync=off -c max_connections=200"
  if as_server "$programs/pg_ctl" start --silent --wait --pgdata "$home/data" --log "$home/log" --options "$settings"; then
    break
  elif [ "$attempt" = 5 ]; then
    cat "$home/log" >&2
    exit 1
  fi
done

"$@"
