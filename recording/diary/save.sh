#!/bin/sh
# The same as `episodic diary`.
exec "$(dirname "$0")/../../bin/episodic" diary "$@"
