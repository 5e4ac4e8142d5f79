"""Whoever sets a program to work: told what it does, and asked whether it may go on."""

from typing import Literal, NamedTuple

from gatepost.models.cost import Usage


class Activity(NamedTuple):
    """One thing that a task did while it worked."""

    kind: Literal[
        "stderr",
        "conversation",
        "said",
        "tool",
        "result",
        "tool_error",
        "denied",
        "commit",
        "undone",
    ]
    text: str
    tool: str | None = None
    call: str | None = None
    """The id that a tool call shares with its result."""


class Overseer:
    """This one keeps nothing, and stops nothing."""

    async def before_call(self, model: str, attempt: int) -> None:
        """The moment to put the files in order."""

    def interrupted_conversation(self) -> str | None:
        """One that was cut short at this same task, and whose files are as it left them."""
        return None

    def drop_conversation(self) -> None:
        """Going on with this one would fail again."""

    def saw(self, activity: Activity) -> None:
        pass

    def spent(self, usage: Usage) -> None:
        """By this call so far."""

    def usd_left(self) -> float | None:
        return None

    def require_budget(self) -> None:
        """The agent is about to ask its model again. Raising ends it."""
