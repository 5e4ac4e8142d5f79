"""Telling the caller that a call is waiting to be sent again."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Wait:
    model: str
    task: str
    """The request's own, such as `each[17]/review`."""
    reason: str
    """One line that is safe to show, such as `HTTP 429 (Rate limit reached)`."""
    until: float
    """As `time.time()` counts. Nothing more is said when the wait ends."""


on_wait: ContextVar[Callable[[Wait], None]] = ContextVar("on_wait", default=lambda wait: None)
"""Called as each wait begins, for calls made in this context and in the tasks that it starts."""
