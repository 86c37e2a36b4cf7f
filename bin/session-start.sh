#!/bin/sh
trap 'exit 0' EXIT
case $0 in */*) bin=${0%/*} ;; *) bin=. ;; esac
# shellcheck source=hook.sh
. "$bin/hook.sh"
[ -d "$state/inbox" ] || "$bin/episodic" --look-for-python </dev/null >/dev/null # no hook has run here yet
deliver SessionStart

# One line for the user while recording is broken; otherwise the project's brief, if one was prepared.
for alert in "$state"/alert-*; do
    [ -f "$alert" ] && IFS= read -r line <"$alert" && printf '%s\n' "$line" && exit
done
[ -f "$state/briefs/index" ] || exit
while read -r name folder; do
    case ${CLAUDE_PROJECT_DIR:-$PWD}/ in "$folder"/*) cat "$state/briefs/$name" && exit ;; esac
done <"$state/briefs/index"
