"""The child process that makes every system call on the store, so that a hung one can be abandoned.

`lib.store.share` runs this text after that of `lib.files`, with no import path. It answers each marshalled
`(seconds, operation, *arguments)` on standard input with `(errno, value)` on standard output. Every save and flush
waits for it to start, which `pickle` and `typing` would make twice as slow.
"""

import errno
import marshal
import os
import signal
import sys
import time
import unicodedata

if __name__ != "__main__":
    from typing import Any

    from lib.files import read_back, write_all, write_atomic

DENIED, EVICTED = -1, -2
"""Codes beside errno's: the store's own folder is closed to us; a file has only an iCloud placeholder."""
_CONTENDED = (errno.EIO, errno.EEXIST, errno.EBUSY, errno.ESTALE, errno.ENOENT)
_PAUSES = (0.05, 0.2, 0.6, 1.5)  # longer in all than the second for which a client remembers a replaced file
_spelled: dict[str, str] = {}
"""How listings have spelled the store paths that are not NFC on disk."""


def _find(root: str, path: str) -> str:
    """Another machine may have stored the name, or a folder above it, decomposed."""
    composed = os.path.join(root, path)
    if path.isascii() or os.path.lexists(composed):
        return composed
    folder, name = os.path.split(path)
    parent = _find(root, folder)
    for spelling in (_spelled.get(path, name), unicodedata.normalize("NFD", name)):
        if os.path.lexists(found := os.path.join(parent, spelling)):
            return found
    return os.path.join(parent, name)


def _placeholder(path: str) -> str:
    """What iCloud leaves in the place of a file that it has taken off the disk."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}.icloud")


def _has_canary(root: str, canary: str) -> bool:
    """Raises PermissionError if we may not look, which is not the same as an unmounted share."""
    if any(os.path.isfile(os.path.join(root, name)) for name in (canary, _placeholder(canary))):
        return True
    try:
        os.stat(os.path.join(root, canary))
    except OSError as error:
        if isinstance(error, PermissionError):
            raise
    return False


def _require(root: str, canary: str) -> None:
    try:
        if not _has_canary(root, canary):
            raise OSError(errno.ENODEV, "no canary")
    except PermissionError as error:
        raise OSError(DENIED, error.strerror) from None


def _read(root: str, path: str, limit: int) -> bytes | None:
    try:
        with open(_find(root, path), "rb") as file:
            return file.read(limit) if 0 <= limit < os.fstat(file.fileno()).st_size else file.read()
    except (FileNotFoundError, NotADirectoryError):
        if os.path.lexists(_find(root, _placeholder(path))):
            raise OSError(EVICTED, "not downloaded") from None
        return None


def _entries(root: str, folder: str, troubles: dict[str, str]) -> dict[str, os.DirEntry[str]]:
    found: dict[str, os.DirEntry[str]] = {}
    for entry in sorted(os.scandir(_find(root, folder)), key=lambda entry: entry.name):
        name = unicodedata.normalize("NFC", entry.name)
        path = f"{folder}/{name}".removeprefix("/")
        if path in found:
            troubles[path] = "its name is there twice, composed and decomposed, and only one is read; rename the other"
        if name == entry.name or path not in found:
            found[path] = entry
            if name != entry.name:
                _spelled[path] = entry.name
    return found


def _list(root: str, folders: list[str]) -> tuple[dict[str, tuple[int, int]], list[str], dict[str, str]]:
    files, below, troubles = {}, [], dict[str, str]()
    for folder in folders:
        try:
            for path, entry in _entries(root, folder, troubles).items():
                if entry.is_dir(follow_symlinks=False):
                    below.append(path)
                elif entry.is_file(follow_symlinks=False):
                    try:
                        status = entry.stat()
                    except FileNotFoundError:
                        continue
                    files[path] = (status.st_size, status.st_mtime_ns)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except PermissionError:
            troubles[folder] = "this user may not open the folder"
    return files, below, troubles


def _write(root: str, path: str, data: bytes, writer: str) -> None:
    os.umask(~os.stat(root).st_mode & 0o077)  # as open as the store's own folder, and no more
    target = _find(root, path)
    write_atomic(target, data, writer=writer)
    if not path.startswith("wiki/"):  # another machine may have replaced a page already
        read_back(target, data)


def _add(root: str, files: dict[str, bytes], writer: str) -> list[str]:
    os.umask(~os.stat(root).st_mode & 0o077)
    targets = {path: _find(root, path) for path in files}
    new = [path for path, file in targets.items() if not (os.path.lexists(file) or os.path.lexists(_placeholder(file)))]
    write_all({targets[path]: files[path] for path in new}, writer=writer)
    for path in new:
        read_back(targets[path], files[path])
    return new


def _backdate(root: str, path: str, modified: float) -> None:
    os.utime(_find(root, path), (modified, modified))


def _remove(root: str, path: str) -> None:
    for name in (path, _placeholder(path)):
        for _spelling in range(2):
            try:
                os.unlink(_find(root, name))
            except OSError as error:
                if error.errno not in (errno.ENOENT, errno.ENAMETOOLONG):
                    raise
                break


_CHANGES: "dict[str, Any]" = {"write": _write, "add": _add, "backdate": _backdate, "remove": _remove}


def _perform(root: str, canary: str, operation: str, *arguments: "Any") -> "Any":
    if operation == "create":
        os.makedirs(root, mode=0o700, exist_ok=True)
        return None if _has_canary(root, canary) else _write(root, canary, b"", *arguments)
    try:
        if operation == "read":
            return _read(root, *arguments)
        if operation == "list":
            return _list(root, *arguments)
        if operation != "check":
            _require(root, canary)
            return _CHANGES[operation](root, *arguments)
        return None
    finally:  # a share that has just left looks empty, and its bare mount point takes writes
        _require(root, canary)


def _persist(root: str, canary: str, operation: str, *arguments: "Any") -> "Any":
    """Every machine writes the pages, and SMB turns one away while another has the file open."""
    is_page = operation in ("read", "write", "remove") and arguments[0].startswith("wiki/")
    for pause in _PAUSES if is_page else ():
        try:
            return _perform(root, canary, operation, *arguments)
        except OSError as error:
            if error.errno not in _CONTENDED:
                raise
        time.sleep(pause * (0.5 + os.urandom(1)[0] / 256))
    return _perform(root, canary, operation, *arguments)


def serve(root: str, canary: str) -> None:
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    while True:
        try:
            seconds, *request = marshal.load(sys.stdin.buffer)
        except EOFError:
            return
        signal.alarm(seconds)  # ends us even if our parent was killed, and so cannot
        try:
            reply = (0, _persist(root, canary, *request))
        except OSError as error:
            reply = (error.errno or errno.EIO, error.strerror)
        signal.alarm(0)
        message = marshal.dumps(reply)
        sys.stdout.buffer.write(len(message).to_bytes(8) + message)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(*sys.argv[1:])
