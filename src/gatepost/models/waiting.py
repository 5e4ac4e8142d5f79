"""Telling the caller that a call is waiting to be sent again."""

import logging
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime

_NOTICED_SECONDS = 3


@dataclass(frozen=True)
class Wait:
    """Notice that a model call is pausing before it is sent again, as after a rate limit."""

    model: str
    task: str
    """The request's own, such as `each[17]/review`."""
    reason: str
    """One line that is safe to show, such as `HTTP 429 (Rate limit reached)`."""
    until: float
    """As `time.time()` counts. Nothing more is said when the wait ends."""

    @property
    def is_long(self) -> bool:
        """Whether a person would wonder at the silence."""
        return self.until - time.time() > _NOTICED_SECONDS

    def __str__(self) -> str:
        until = datetime.fromtimestamp(self.until)
        return f"waiting until {until:%H:%M:%S} to call {self.model} again, after {self.reason}"


def _log(wait: Wait) -> None:
    if wait.is_long:
        logging.getLogger("gatepost").warning(str(wait))


on_wait: ContextVar[Callable[[Wait], None]] = ContextVar("on_wait", default=_log)
"""Called as each wait begins, for calls made in this context and in the tasks that it starts."""
