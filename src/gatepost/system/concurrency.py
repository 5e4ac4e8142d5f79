"""Small helpers for asynchronous code, and for crossing into it and out of it."""

import asyncio
import contextvars
import os
import threading
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
_Inbox = SimpleQueue[tuple[Callable[[], Any], Future[Any]]]

_MOMENT_SECONDS = 0.0005
"""The loop stands still this long for a thread, as waking it would cost more than quick work."""
_MOST_IDLE = 32
_idle: list[_Inbox] = []
os.register_at_fork(after_in_child=_idle.clear)


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """`asyncio.run` that also works where a loop is already running, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, coroutine).result()
    return asyncio.run(coroutine)


async def in_daemon_thread(function: Callable[[], T]) -> T:
    """`asyncio.to_thread` for work that cannot be stopped: left behind, it holds up no exit."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), daemon=True).start()
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()
    inbox.put((partial(contextvars.copy_context().run, function), result))
    with suppress(TimeoutError):
        result.exception(_MOMENT_SECONDS)
    return result.result() if result.done() else await asyncio.wrap_future(result)


def _serve(inbox: _Inbox) -> None:
    """A thread stays for more work, since starting one costs more than a small task does."""
    stays = True
    while stays:
        work, result = inbox.get()
        try:
            report = partial(result.set_result, work())
        except BaseException as error:
            report = partial(result.set_exception, error)
        # Idle before it reports, so that the caller's next task finds it.
        if stays := len(_idle) < _MOST_IDLE:
            _idle.append(inbox)
        report()
        del work, result, report


async def run_all(work: Iterable[Coroutine[Any, Any, None]]) -> None:
    """Run side by side. The first error stops the rest, and is raised as itself."""
    try:
        async with asyncio.TaskGroup() as group:
            for coroutine in work:
                group.create_task(coroutine)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from errors.exceptions[0].__cause__
