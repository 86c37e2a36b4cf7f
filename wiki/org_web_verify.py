#!/usr/bin/env python3
"""The same as `episodic wiki verify-orgs`."""

import os
import sys

if __name__ == "__main__":
    launcher = os.path.join(os.path.dirname(os.path.realpath(__file__)), "../bin/episodic")
    os.execv(launcher, [launcher, "wiki", "verify-orgs", *sys.argv[1:]])
