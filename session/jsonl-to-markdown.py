#!/usr/bin/env python3
"""Writes a transcript as Markdown: jsonl-to-markdown.py [IN [OUT]]."""

import os
import sys

if __name__ == "__main__":
    launcher = os.path.join(os.path.dirname(os.path.realpath(__file__)), "../bin/episodic")
    os.execv(launcher, [launcher, "to-markdown", *sys.argv[1:]])
