"""The process that holds a model's weights.

An engine logs to stdout, holds the interpreter's lock while it loads, and cannot be stopped in
a call. In a process of its own it can do none of that to the program that uses it.
"""

import atexit
import os
import subprocess
import sys
import threading
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from gatepost._errors import ModelError
from gatepost.models.base import (
    ConstraintRefusedError,
    ModelDownError,
    ModelSetupError,
    ModelTimeoutError,
)
from gatepost.models.keys import VENDOR_VARIABLES, redact

_WORKER = Path(__file__).with_name("worker.py")
# By default their threads spin while they wait, which is ruinous when others share the cores.
_TUNING = {"CANDLE_BARRIER_POOL_SPIN_LIMIT": "100", "GOMP_SPINCOUNT": "3000"}


@dataclass(eq=False)
class Call:
    """One question to the embedded model, which its caller may abandon."""

    question: dict[str, Any]
    timeout: float | None
    abandoned: bool = False


class Engine:
    """Answers one call at a time, from any thread. Starts its worker when it has none."""

    def __init__(self, source: str, dtype: str) -> None:
        self._source = source
        self._dtype = dtype
        self._worker: _Worker | None = None
        self._current: Call | None = None
        self._turn = threading.Lock()
        self._state = threading.Lock()

    def answer(self, call: Call) -> dict[str, Any]:
        """Blocks. The call's timeout starts once the model is loaded and free."""
        with self._turn:
            worker = self._claim(call)
            try:
                return worker.answer(call)
            except (ModelSetupError, ModelDownError):
                worker.kill()
                raise
            finally:
                with self._state:
                    self._current = None

    def abandon(self, call: Call) -> None:
        """Stop working on this call, or never start it."""
        with self._state:
            call.abandoned = True
            if self._current is call:
                self.stop()

    def stop(self) -> None:
        if self._worker is not None:
            self._worker.kill()

    def _claim(self, call: Call) -> "_Worker":
        with self._state:
            if call.abandoned:
                raise ModelError("the call was abandoned")
            if self._worker is None or self._worker.has_ended:
                self._worker = _Worker(self._source, self._dtype)
            self._current = call
            return self._worker


class _Worker:
    """This side of `worker.py`."""

    def __init__(self, source: str, dtype: str) -> None:
        self._name = f"local:{source}"
        self._loaded = False
        self._channel, far_end = Pipe()
        with far_end:
            self._process = subprocess.Popen(
                [sys.executable, "-P", _WORKER, str(far_end.fileno()), source, dtype],
                env={**_TUNING, **os.environ, "PYTHONPATH": _python_path()},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[far_end.fileno()],
                start_new_session=True,  # Ctrl-C is for the caller to act on.
            )

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def answer(self, call: Call) -> dict[str, Any]:
        try:
            if not self._loaded:
                self._wait_until_loaded()
            self._channel.send(call.question)
            kind, content = self._receive(call.timeout)
        except (EOFError, OSError):
            raise ModelDownError(
                f"{self._name}: the engine ended with status {self._process.wait()}; "
                "if memory is short, choose a smaller model"
            ) from None
        if kind == "refused":
            raise ConstraintRefusedError(content)
        if kind == "failed":
            raise ModelError(f"{self._name}: {content}")
        return dict(content)

    def _wait_until_loaded(self) -> None:
        kind, content = self._receive(None)
        if kind == "failed":
            raise ModelSetupError(redact(f"{self._name}: {content}", VENDOR_VARIABLES))
        self._loaded = True

    def _receive(self, timeout: float | None) -> tuple[str, Any]:
        """The next message that is not one of progress."""
        while self._channel.poll(timeout):
            kind, content = self._channel.recv()
            if kind != "progress":
                return kind, content
            print(content, file=sys.stderr, flush=True)
        assert timeout is not None
        raise ModelTimeoutError(self._name, timeout)


def _python_path() -> str:
    """So that the worker imports this copy of Gatepost, however the program found it."""
    own = str(_WORKER.parents[3])
    return os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), own]))


_engines: dict[tuple[str, str], Engine] = {}


def shared_engine(source: str, dtype: str) -> Engine:
    """One for the whole program, so that many runs and `ask` calls load the weights once."""
    return _engines.setdefault((source, dtype), Engine(source, dtype))


@atexit.register
def _stop_engines() -> None:
    for engine in _engines.values():
        engine.stop()
