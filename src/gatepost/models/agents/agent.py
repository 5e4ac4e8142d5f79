"""A coding agent: it keeps its own conversation, and a repair goes on with that."""

import os
import shutil
from abc import abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gatepost._errors import ModelError
from gatepost.data.json import loads_exact
from gatepost.models.agents.conversations import Conversation, Conversations
from gatepost.models.agents.program import ProgramModel, transcript
from gatepost.models.base import (
    SPLIT_IT,
    TOO_LONG,
    ConstraintRefusedError,
    Finish,
    Message,
    ModelDownError,
    ModelSetupError,
    Reply,
    Request,
)
from gatepost.models.cost import Usage, priced, stated_price
from gatepost.models.spec import ModelSpec
from gatepost.system.process import Finished

_FIRST_LINE = "Reply to the last request below."
"""A prompt that starts with a slash would be run as a command."""

Event = dict[str, Any]


@dataclass(frozen=True)
class Turn:
    """What an agent gave for one message, and the id of its conversation."""

    conversation: str
    text: str
    finish: Finish = "complete"
    usage: Usage = field(default_factory=Usage)
    """Of the whole conversation so far."""


class AgentModel(ProgramModel):
    """A coding agent's command line, used as a model."""

    package: str
    """Its name on npm."""
    login: str
    """How to log in, as a remedy."""

    def __init__(self, spec: ModelSpec, base_url: str | None) -> None:
        super().__init__(spec, base_url)
        self._conversations = Conversations()
        stated = spec.settings.get("price")
        self._price = stated_price(stated) if stated else None
        self.knows_cost = self._price is not None

    async def _reply(self, request: Request) -> Reply:
        known, turn, spent = Conversation(request), None, Usage()
        is_part = False
        if taken := self._conversations.take(request):
            known, news = taken
            turn = await self._ask(request, (Message("user", news),), known.id)
            if turn and turn.conversation == known.id:
                spent = turn.usage.since(known.usage)
                is_part = len(request.messages) == len(known.opening.messages)
            elif turn:  # It silently began a new one, which does not know the task.
                spent, turn = turn.usage, None
        if turn is None:
            turn = await self._ask(request, request.messages, None)
            assert turn is not None
            spent += turn.usage
        if turn.finish == "complete":
            reply = None if is_part else turn.text
            self._conversations.keep(
                Conversation(known.opening, turn.conversation, reply, turn.usage)
            )
        reported = spent.usd if self.knows_cost else None
        return Reply(
            text=turn.text,
            finish=turn.finish,
            input_tokens=spent.input_tokens,
            output_tokens=spent.output_tokens,
            usd=priced(spent, self._price) if self._price else reported,
        )

    @abstractmethod
    def _arguments(self, request: Request, resume: str | None, scratch: Path) -> list[str]:
        """All of them each time, since a conversation remembers none."""

    @abstractmethod
    def _variables(self, request: Request) -> dict[str, str]: ...

    @abstractmethod
    def _read(self, events: list[Event], done: Finished, request: Request) -> Turn: ...

    def _prompt(self, request: Request, messages: tuple[Message, ...]) -> str:
        return f"{_FIRST_LINE}\n\n{transcript(messages)}"

    async def _ask(
        self, request: Request, messages: tuple[Message, ...], resume: str | None
    ) -> Turn | None:
        """None if the conversation to resume is gone."""
        with TemporaryDirectory(prefix="gatepost-") as scratch:
            arguments = self._arguments(request, resume, Path(scratch))
            command = [self._executable(request), *arguments]
            done = await self._run(
                command, self._prompt(request, messages), request, self._variables(request)
            )
        events = _events(done.stdout)
        return None if resume and not events else self._read(events, done, request)

    def _executable(self, request: Request) -> str:
        program: str = self._spec.settings.get("executable", self._spec.backend)
        if found := shutil.which(program, path=request.workplace.env.get("PATH")):
            return os.path.abspath(found)  # noqa: PTH100 (a link's own name can matter)
        raise ModelSetupError(
            f'{self.name} is not installed: "{program}" was not found; run '
            f"`npm install -g {self.package}`, or give its path as the model's `executable`"
        )

    def _failure(self, request: Request, complaint: str, status: int | None) -> ModelError:
        """`status` is that of the agent's own HTTP request, if it got one."""
        shown = self._shown(complaint)
        if status in (401, 403):
            return ModelSetupError(
                f"{self.name} is not logged in, or its key was refused ({shown}); {self.login}"
            )
        if status == 404:
            return ModelSetupError(f"{self.name}: {shown}; check the model's name and address")
        if status in (None, 400) and request.json_schema is not None and "schema" in shown.lower():
            return ConstraintRefusedError(shown)
        if TOO_LONG.search(shown):
            return ModelError(f"{self.name}: {shown}; {SPLIT_IT}")
        if status is None or status in (408, 429) or status >= 500:
            return ModelDownError(f"{self.name} gave no answer: {shown}")
        return ModelError(f"{self.name} would not take the request: {shown}")


def _events(stdout: bytes) -> list[Event]:
    """Each line is an event or a list of them. A launcher's own notices are passed over."""
    events = []
    for line in stdout.split(b"\n"):
        try:
            data = loads_exact(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            continue
        events += data if isinstance(data, list) else [data]
    return [event for event in events if isinstance(event, dict) and "type" in event]
