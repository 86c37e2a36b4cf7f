#!/bin/sh
# The same as `episodic web`.
exec "$(dirname "$0")/../../bin/episodic" web "$@"
