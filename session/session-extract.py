#!/usr/bin/env python3
"""Looks into one session. The same as `episodic extract`."""

import os
import sys

if __name__ == "__main__":
    launcher = os.path.join(os.path.dirname(os.path.realpath(__file__)), "../bin/episodic")
    os.execv(launcher, [launcher, "extract", *sys.argv[1:]])
