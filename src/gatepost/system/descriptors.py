"""Descriptors whose closing tells others that this process has died."""

import fcntl
import os

_unshared: set[int] = set()


def keep_from_forks(descriptor: int) -> int:
    """Close the descriptor in forked children, which would keep it open after this process dies."""
    _unshared.add(descriptor)
    return descriptor


def stop_keeping(descriptor: int) -> None:
    """Undo `keep_from_forks`, for a descriptor that a library closes."""
    _unshared.discard(descriptor)


def close_kept(descriptor: int) -> None:
    if descriptor in _unshared:
        _unshared.remove(descriptor)
        os.close(descriptor)


def try_lock(descriptor: int, mode: int) -> bool:
    """False, at once, if another holds the file's lock."""
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _close_all() -> None:
    while _unshared:
        os.close(_unshared.pop())


os.register_at_fork(after_in_child=_close_all)
