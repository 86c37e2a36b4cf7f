#!/bin/sh
# The same as `episodic minutes`.
exec "$(dirname "$0")/../../bin/episodic" minutes "$@"
