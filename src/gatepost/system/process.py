"""Running a program so that nothing of it outlives the call, or this process."""

import asyncio
import errno
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import cast

from gatepost.data.limits import REPLY_BYTES
from gatepost.system.descriptors import close_kept, keep_from_forks

LOG_BYTES = 256 * 1024
_PIPE_GRACE_SECONDS = 1
_LONGEST_LOG_LINE = 64 * 1024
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

OnLine = Callable[[bytes], None]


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
    on_stdout: OnLine | None = None,
    on_stderr: OnLine | None = None,
) -> Finished:
    """Run a program to its end. Raises `OSError` or `ValueError` if it cannot be started.

    What `on_stdout` is given is not kept, and has no limit. A listener that raises ends it.
    """
    if names := [name for name, value in env.items() if "\0" in value]:
        raise ValueError(f"the variable {names[0]} holds a NUL character; {_WAY_ROUND}")
    try:
        return await _run(command, stdin, cwd, env, timeout, _Output(on_stdout, on_stderr))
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
    command: Sequence[str],
    stdin: bytes,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float | None,
    output: "_Output",
) -> Finished:
    lifeline, held_end = os.pipe()
    keep_from_forks(held_end)
    watcher = ["sh", "-c", _WATCHED, "sh", str(lifeline), sys.executable, _REAPER]
    starting = asyncio.create_task(
        asyncio.get_running_loop().subprocess_exec(
            lambda: output,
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
        transport, _ = await asyncio.shield(starting)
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
    if output.error:
        raise output.error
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
        output.end_lines()


class _Lines:
    """Hands on a stream by the line. One that is longer than `longest` comes in pieces."""

    def __init__(self, take: OnLine, longest: int) -> None:
        self._take = take
        self._longest = longest
        self._begun = bytearray()

    def feed(self, data: bytes) -> None:
        *ends, rest = data.split(b"\n")
        for end in ends:
            self._begun += end
            self._hand_on()
        self._begun += rest
        if len(self._begun) > self._longest:
            self._hand_on()

    def end(self) -> None:
        if self._begun:
            self._hand_on()

    def _hand_on(self) -> None:
        line, self._begun = bytes(self._begun), bytearray()
        self._take(line)


class _Output(asyncio.SubprocessProtocol):
    def __init__(self, on_stdout: OnLine | None, on_stderr: OnLine | None) -> None:
        self.error: Exception | None = None
        self.stdout = bytearray()
        self.stderr = bytearray()
        self.stopped: str | None = None
        self.over: asyncio.Future[None] = asyncio.Future()
        self.drained: asyncio.Future[None] = asyncio.Future()
        self._limit = REPLY_BYTES.value
        # A line may hold a reply of the greatest size twice, and escaped.
        listeners = {1: (on_stdout, 4 * self._limit), 2: (on_stderr, _LONGEST_LOG_LINE)}
        self._lines = {
            fd: _Lines(partial(self._tell, listener), longest)
            for fd, (listener, longest) in listeners.items()
            if listener
        }

    def end_lines(self) -> None:
        for lines in self._lines.values():
            lines.end()

    def _tell(self, listener: OnLine, line: bytes) -> None:
        try:
            listener(line)
        except Exception as error:
            self.error = self.error or error
            self.process_exited()

    def stop(self, reason: str) -> None:
        self.stopped = reason
        self.process_exited()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd in self._lines:
            self._lines[fd].feed(data)
        if fd == 2:
            self.stderr += data
            del self.stderr[:-LOG_BYTES]
        elif fd in self._lines:
            return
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
