#!/bin/sh
# The predecessor's name for moving staged files into the store.
exec "$(dirname "$0")/episodic" sync "$@"
