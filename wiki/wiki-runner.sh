#!/bin/sh
# Does the waiting work in the foreground. With --no-codex, makes the pages and calls no model.
episodic="$(dirname "$0")/../bin/episodic"
command=flush
while [ $# -gt 0 ]; do
    case $1 in
    --no-codex) command=rebuild ;;
    --memories-dir=*) store=${1#*=} ;;
    --memories-dir) store=${2:?needs a folder} && shift ;;
    *) echo "usage: wiki-runner.sh [--memories-dir DIR] [--no-codex]" >&2 && exit 2 ;;
    esac
    shift
done
case ${store-} in
"") ;;
/*) export MEMORIES_DIR="$store" ;;
*) export MEMORIES_DIR="$PWD/$store" ;;
esac
[ "$command" = flush ] && exec "$episodic" flush
exec "$episodic" wiki rebuild
