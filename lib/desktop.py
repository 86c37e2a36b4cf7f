"""Desktop notifications, where the system offers them."""

import shutil
import subprocess
from contextlib import suppress

from lib.config import Config

_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"


def notify(config: Config, text: str, *, failure: bool = False) -> None:
    if config.notification_level == "none" or (config.notification_level == "failure" and not failure):
        return
    if program := shutil.which("osascript"):
        command = [program, "-e", _APPLESCRIPT, "episodic", text]
    elif program := shutil.which("notify-send"):
        command = [program, "--", "episodic", text.replace("&", "&amp;").replace("<", "&lt;")]
    else:
        return
    with suppress(OSError, subprocess.TimeoutExpired):
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=5)
