#!/bin/sh
# Asks a running MCP server for a hint; serve/hint_pipe.py describes the exchange.
# While hints are off, or no server is ready, there is no pipe and no program is started.
trap 'exit 0' EXIT
case $0 in */*) bin=${0%/*} ;; *) bin=. ;; esac
# shellcheck source=hook.sh
. "$bin/hook.sh"

server=
for pipe in "$state"/hints/server.*; do
    [ -p "$pipe" ] && kill -0 "${pipe##*.}" && server=$pipe
done
[ -n "$server" ] || exit

ask=$state/hints/ask.$$ answer=$state/hints/answer.$$
mkfifo "$answer" || exit
# Opening a pipe for both reading and writing never blocks. The timer ends the wait, whatever else hangs.
exec 3<&0 4<>"$answer"
{ sleep 0.15 4>&-; echo late >&4; } >/dev/null 3<&- &
timer=$!
{ cat <&3 >"$ask" && printf '%s %s\n' $$ "${MEMORIES_DIR:-}" 1<>"$server"; } >/dev/null 4>&- &
IFS= read -r line <&4
case $line in
    late) rm -f "$answer" "$ask" "$server" ;;
    *) kill "$timer"; rm -f "$answer" ;;
esac
case $line in '{'*'}}') printf '%s\n' "$line" ;; esac
