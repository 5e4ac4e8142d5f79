"""Ask, gate, and send the faults back, within bounds.

`policy` chooses each call, and `caller` makes it. This joins the two, for each model in turn.
"""

from collections.abc import Sequence

from gatepost._errors import ModelError
from gatepost.models import Model, ModelSetupError, ModelTimeoutError
from gatepost.repair.caller import Caller
from gatepost.repair.job import Job, Recorder, RejectedError, Try
from gatepost.repair.policy import Turn, first_turn, next_turn
from gatepost.repair.tool_use import ToolUse


async def obtain(job: Job, models: Sequence[Model], recorder: Recorder) -> Try:
    """The first accepted try. Raises the last model's `RejectedError` or `ModelError`.

    Each model gets at most `attempts x (1 + max_retries)` calls. The rounds of tool calls come
    on top, once for all models.
    """
    tries: list[Try] = []
    tools = ToolUse(job.tools)
    for number, model in enumerate(models, 1):
        try:
            if won := await _ask(job, Caller(job, model, tools, recorder, tries), tools):
                return won
        except ModelError as error:
            if number == len(models) or isinstance(error, ModelSetupError):
                raise
    raise RejectedError(tries)


async def _ask(job: Job, caller: Caller, tools: ToolUse) -> Try | None:
    for attempt in range(1, job.attempts + 1):
        turn: Turn | None = first_turn(job, attempt, tools_first=caller.open_tools())
        try:
            while turn:
                last = await caller.call(turn)
                if last.outcome == "accepted":
                    return last
                turn = next_turn(job, turn, last, caller.choice.form, tools_open=tools.is_open)
        except ModelTimeoutError:
            if attempt == job.attempts:
                raise
    return None
