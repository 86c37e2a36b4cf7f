#!/bin/sh
# Starts the waiting work in the background.
exec "$(dirname "$0")/../bin/episodic" wiki kick
