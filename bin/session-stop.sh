#!/bin/sh
trap 'exit 0' EXIT
case $0 in */*) bin=${0%/*} ;; *) bin=. ;; esac
# shellcheck source=hook.sh
. "$bin/hook.sh"
deliver Stop
