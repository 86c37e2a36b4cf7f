#!/bin/sh
# What the four hooks share. Each program started here adds to every prompt's delay, so it keeps to builtins.
exec 2>/dev/null
umask 077
PATH=$PATH:/usr/bin:/bin
[ -z "${EPISODIC_RECORDING_ACTIVE:-}" ] || exit # one of our own model calls
case ${EPISODIC_HOME:-} in
    "") state=$HOME/.local/state/episodic ;;
    \~/*) state=$HOME/${EPISODIC_HOME#\~/}/state ;;
    *) state=$EPISODIC_HOME/state ;;
esac

# Copies the payload to the inbox. A client may never close it, so the copy races a one-second timer.
save_payload() {
    [ -d "$state/inbox" ] || mkdir -p "$state/inbox"
    event=$state/inbox/$1.$$
    while [ -e "$event" ]; do event=$event+; done
    # The worker that reads it may have been started for another store.
    [ -z "${MEMORIES_DIR:-}" ] || printf %s "$MEMORIES_DIR" >"$state/inbox/.${event##*/}"
    sleep 1 >/dev/null &
    timer=$!
    { cat <&3 >"$event"; kill -9 "$timer"; } >/dev/null &
    if wait "$timer"; then kill -9 $!; fi
} 3<&0

# A worker renews its lease into the future, and looks at the inbox once more after giving it up.
worker_is_awake() {
    # shellcheck disable=SC3013 # -nt is POSIX since 2024, and older shells have it too
    [ "$state/worker.lease" -nt "$event" ] && read -r worker <"$state/worker.lease" && kill -0 "$worker" &&
        { [ ! -d /proc/self ] || [ -e "/proc/$worker/cwd" ]; } # in a container, a killed one may linger as a zombie
}

deliver() {
    save_payload "$1"
    # shellcheck disable=SC2154 # each hook sets $bin
    worker_is_awake || (
        # Clients wait until our output closes, so the whole subshell lets go of it before the worker starts.
        exec </dev/null >/dev/null
        trap '' HUP
        "$bin/episodic" worker &
    )
}
