"""Reading what an agent prints, as it prints it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from gatepost.data.json import dumps, loads_exact
from gatepost.models.base import Finish
from gatepost.models.cost import Usage
from gatepost.models.overseer import Activity, Overseer
from gatepost.system.process import Finished

Event = dict[str, Any]
_TELLING_ARGUMENTS = (
    "command",
    "cmd",
    "file_path",
    "notebook_path",
    "pattern",
    "url",
    "query",
    "skill",
)


@dataclass(frozen=True)
class Turn:
    """What an agent gave for one message."""

    text: str
    finish: Finish = "complete"
    total: Usage | None = None
    """Of the whole conversation so far, where the agent says."""


@dataclass
class NoTurnError(Exception):
    """The agent ended without an answer."""

    complaint: str
    status: int | None = None
    """That of the agent's own HTTP request, if it got one."""
    resets: float | None = None
    """When its usage limit ends."""


@dataclass
class Stream(ABC):
    """One start of an agent. It keeps what the reply needs, and passes the rest on."""

    overseer: Overseer
    on_usage: Callable[[Usage], None]
    conversation: str = ""
    used: Usage = field(default_factory=Usage)
    """Since this start."""
    has_begun: bool = False
    """It got as far as a conversation, which it does not if the one to resume is gone."""

    def take_line(self, line: bytes) -> None:
        for event in events_in(line):
            self._take(event)

    @abstractmethod
    def _take(self, event: Event) -> None: ...

    @abstractmethod
    def turn(self, done: Finished) -> Turn:
        """Raises `NoTurnError`."""

    def close(self) -> None:  # noqa: B027 (only one agent has more to read)
        """The agent has ended, in whatever way."""

    def name(self, conversation: str) -> None:
        if conversation != self.conversation:
            self.conversation = conversation
            self.overseer.saw(Activity("conversation", conversation))

    def _count(self, used: Usage) -> None:
        if used != self.used:
            self.used = used
            self.on_usage(used)


def events_in(line: bytes) -> list[Event]:
    """A line is an event or a list of them. A launcher's own notices are passed over."""
    try:
        data = loads_exact(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return []
    listed = data if isinstance(data, list) else [data]
    return [event for event in listed if isinstance(event, dict) and "type" in event]


def gist(arguments: Any) -> str:
    """Of a call to one of the agent's own tools: its command or file, and not the file's text."""
    named = arguments if isinstance(arguments, dict) else {}
    return next((str(named[key]) for key in _TELLING_ARGUMENTS if key in named), dumps(arguments))


def text_of(content: Any) -> str:
    """A tool's result, which is text or blocks."""
    if not isinstance(content, list):
        return str(content or "")
    return "\n".join(str(block.get("text", "")) for block in content if isinstance(block, dict))
