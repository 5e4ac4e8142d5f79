"""Running a program so that nothing of it outlives the call, or this process."""

import asyncio
import errno
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from gatepost.data.limits import REPLY_BYTES
from gatepost.system.descriptors import close_kept, keep_from_forks

LOG_BYTES = 256 * 1024
_PIPE_GRACE_SECONDS = 1
_WAY_ROUND = "read such data from stdin, or from the files in GATEPOST_INPUT_DIR"
_REAPER = str(Path(__file__).with_name("reaper.py"))

# Only this process holds the lifeline's writing end, so `read` returns when it dies, however
# it dies. Until then the watcher is a mere sleeping shell.
_WATCHED = """
(read -r _ <"/dev/fd/$1"; exec "$2" -P "$3" $$) >/dev/null 2>&1 &
shift 3
"$@"
status=$?
kill -9 $! 2>/dev/null
wait $! 2>/dev/null
exit $status
"""


@dataclass(frozen=True)
class Finished:
    """How a program ended, and what it printed."""

    status: int
    stdout: bytes
    log: str
    """The end of stderr, at most `LOG_BYTES`."""
    stopped: str | None = None
    """Why the program was ended, if it did not end by itself."""


async def run_program(
    command: Sequence[str],
    *,
    stdin: bytes,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float | None,
) -> Finished:
    """Run a program to its end. Raises `OSError` or `ValueError` if it cannot be started."""
    if names := [name for name, value in env.items() if "\0" in value]:
        raise ValueError(f"the variable {names[0]} holds a NUL character; {_WAY_ROUND}")
    try:
        return await _run(command, stdin, cwd, env, timeout)
    except OSError as error:
        if error.errno != errno.E2BIG:
            raise
        raise ValueError(_too_long(command, env)) from None


def _too_long(command: Sequence[str], env: Mapping[str, str]) -> str:
    sizes = {f"the variable {name}": len(os.fsencode(value)) for name, value in env.items()}
    sizes["the command"] = sum(len(os.fsencode(word)) for word in command)
    longest = max(sizes, key=sizes.__getitem__)
    remedy = "put it in a file" if longest == "the command" else _WAY_ROUND
    return (
        f"{longest} has {sizes[longest]:,} bytes, which makes more than the system hands to a "
        f"program; {remedy}"
    )


async def _run(
    command: Sequence[str], stdin: bytes, cwd: Path, env: Mapping[str, str], timeout: float | None
) -> Finished:
    lifeline, held_end = os.pipe()
    keep_from_forks(held_end)
    watcher = ["sh", "-c", _WATCHED, "sh", str(lifeline), sys.executable, _REAPER]
    starting = asyncio.create_task(
        asyncio.get_running_loop().subprocess_exec(
            _Output,
            *watcher,
            *command,
            cwd=cwd,
            env=env,
            pass_fds=[lifeline],
            start_new_session=True,
        )
    )
    try:
        # Cancelled halfway through a start, asyncio waits for the program's children to end.
        transport, output = await asyncio.shield(starting)
        feed = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
        feed.write(stdin)
        feed.close()
        await asyncio.wait([output.over], timeout=timeout)
        if not output.over.done():
            output.stop(f"timed out after {timeout:g} s; raise `timeout` if it needs longer")
    finally:
        try:
            await _end(*await asyncio.shield(starting))
        finally:
            os.close(lifeline)
            close_kept(held_end)
    status = transport.get_returncode()
    log = output.stderr[-LOG_BYTES:].decode(errors="replace")
    return Finished(-1 if status is None else status, bytes(output.stdout), log, output.stopped)


async def _end(transport: asyncio.SubprocessTransport, output: "_Output") -> None:
    from gatepost.system.reaper import end_session

    end_session(transport.get_pid())
    try:
        # A daemon that got away may hold the pipes open for ever.
        await asyncio.wait([output.drained], timeout=_PIPE_GRACE_SECONDS)
    finally:
        transport.close()


class _Output(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.stdout = bytearray()
        self.stderr = bytearray()
        self.stopped: str | None = None
        self.over: asyncio.Future[None] = asyncio.Future()
        self.drained: asyncio.Future[None] = asyncio.Future()
        self._limit = REPLY_BYTES.value

    def stop(self, reason: str) -> None:
        self.stopped = reason
        self.process_exited()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.stderr += data
            del self.stderr[:-LOG_BYTES]
        elif len(self.stdout) + len(data) <= self._limit and not self.stopped:
            self.stdout += data
        elif not self.stopped:
            self.stdout.clear()
            self.stop(REPLY_BYTES.refusal("its output"))

    def process_exited(self) -> None:
        if not self.over.done():
            self.over.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set_result(None)
