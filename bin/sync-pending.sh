#!/bin/sh
# Version 3's name for moving staged files into the store.
exec "$(dirname "$0")/episodic" sync "$@"
