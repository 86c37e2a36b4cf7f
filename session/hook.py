#!/usr/bin/env python3
"""Takes a hook's payload on standard input. With `"source": "retry"`, writes the session's report again."""

import os

if __name__ == "__main__":
    launcher = os.path.join(os.path.dirname(os.path.realpath(__file__)), "../bin/episodic")
    os.execv(launcher, [launcher, "hook"])
