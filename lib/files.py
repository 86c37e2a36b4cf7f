"""The one routine that writes a file whole or not at all. Standard library only: the I/O helper runs it too."""

import errno
import os

TEMPORARY = ".episodic-tmp-"
_WRITERS = 16
_UNSUPPORTED = (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS, errno.EBADF, errno.EACCES)


def _sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:  # some mounts refuse fsync; a failed one is another matter
            raise


def _sync_folder(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        _sync(descriptor)
    finally:
        os.close(descriptor)


def read_back(path: "str | os.PathLike[str]", data: bytes) -> None:
    with open(path, "rb") as file:
        if file.read() != data:
            raise OSError(errno.EIO, "the file read back differently")


def _rename(temporary: str, path: "str | os.PathLike[str]", had_target: bool) -> None:
    """Renames over the target, and tries once more if that fails after macOS's SMB client has deleted the target."""
    try:
        os.replace(temporary, path)
    except OSError:
        if not had_target or os.path.lexists(path):
            raise
        os.replace(temporary, path)


def write_atomic(path: "str | os.PathLike[str]", data: bytes, *, writer: str = "") -> None:
    """Writes a file durably. On a share, name the `writer`: the temporary file then bears it, and is read back."""
    for folder in _replace(path, data, writer):
        _sync_folder(folder)


def write_all(files: dict[str, bytes], *, writer: str = "") -> None:
    """Does `write_atomic` for many files, in no particular order. Threads let the disk sync several at once."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_WRITERS) as pool:
        changed = pool.map(lambda path: _replace(path, files[path], writer), files)
        list(pool.map(_sync_folder, {folder for folders in changed for folder in folders}))


def _replace(path: "str | os.PathLike[str]", data: bytes, writer: str) -> list[str]:
    """Puts a synced file in place, and returns the folders that have yet to be synced."""
    folder = os.path.dirname(os.path.abspath(path))
    changed = [folder]
    while not os.path.isdir(changed[-1]) and changed[-1] != "/":  # a new folder's name must outlast a power cut too
        changed.append(os.path.dirname(changed[-1]))
    if len(changed) > 1:
        os.makedirs(folder, exist_ok=True)
    temporary = os.path.join(folder, f"{TEMPORARY}{writer}-{os.urandom(6).hex()}")
    had_target = False
    try:
        with open(temporary, "wb") as file:
            file.write(data)
            file.flush()
            _sync(file.fileno())
        if writer:
            read_back(temporary, data)
        had_target = os.path.lexists(path)
        _rename(temporary, path, had_target)
    except BaseException:
        if os.path.lexists(temporary) and (not had_target or os.path.lexists(path)):  # else it is the only copy
            os.unlink(temporary)
        raise
    return changed
