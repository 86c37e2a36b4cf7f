"""The child process that makes every system call on the store, so that a hung one can be abandoned.

`lib.share` runs this text after that of `lib.files`, with no import path. It answers each pickled
`(operation, *arguments)` on standard input with `(errno, value)` on standard output.
"""

import errno
import os
import pickle
import sys
import unicodedata
from typing import Any

if __name__ != "__main__":
    from lib.files import write_atomic


def _find(root: str, path: str) -> str:
    """Another machine may have stored the name decomposed."""
    composed = os.path.join(root, path)
    decomposed = os.path.join(root, unicodedata.normalize("NFD", path))
    if decomposed != composed and not os.path.lexists(composed) and os.path.lexists(decomposed):
        return decomposed
    return composed


def _require(root: str, canary: str) -> None:
    if not os.path.isfile(os.path.join(root, canary)):
        raise OSError(errno.ENODEV, "no canary")


def _read(path: str, limit: int) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read(limit) if 0 <= limit < os.fstat(file.fileno()).st_size else file.read()
    except FileNotFoundError:
        return None


def _list(root: str, folders: list[str]) -> tuple[dict[str, tuple[int, int]], list[str]]:
    files, below = {}, []
    for folder in folders:
        try:
            entries = sorted(os.scandir(_find(root, folder)), key=lambda entry: entry.name)
        except (FileNotFoundError, NotADirectoryError):
            continue
        for entry in entries:
            path = unicodedata.normalize("NFC", f"{folder}/{entry.name}".removeprefix("/"))
            if entry.is_dir(follow_symlinks=False):
                below.append(path)
            elif entry.is_file(follow_symlinks=False):
                try:
                    status = entry.stat()
                except FileNotFoundError:
                    continue
                files[path] = (status.st_size, status.st_mtime_ns)
    return files, below


def _write(root: str, path: str, data: bytes) -> None:
    os.umask(~os.stat(root).st_mode & 0o077)  # as open as the store's own folder, and no more
    target = _find(root, path)
    write_atomic(target, data)
    if _read(target, -1) != data:
        raise OSError(errno.EIO, "the file read back differently")


def _perform(root: str, canary: str, operation: str, *arguments: Any) -> Any:
    if operation == "create":
        os.makedirs(root, mode=0o700, exist_ok=True)
        return None if os.path.isfile(os.path.join(root, canary)) else _write(root, canary, b"")
    if operation in ("read", "list"):
        value = _list(root, *arguments) if operation == "list" else _read(_find(root, arguments[0]), arguments[1])
        if operation == "list" or value is None:
            _require(root, canary)  # afterwards, or a share that had just left would look empty
        return value
    _require(root, canary)
    if operation == "write":
        _write(root, *arguments)
    elif operation == "remove" and os.path.lexists(target := _find(root, arguments[0])):
        os.unlink(target)
    return None


def serve(root: str, canary: str) -> None:
    while True:
        try:
            request = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            reply = (0, _perform(root, canary, *request))
        except OSError as error:
            reply = (error.errno or errno.EIO, error.strerror)
        message = pickle.dumps(reply)
        sys.stdout.buffer.write(len(message).to_bytes(8) + message)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(*sys.argv[1:])
