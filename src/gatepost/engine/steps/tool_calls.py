"""A step's tools: whether its models can use them, and their calls on record."""

from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from functools import partial

from gatepost._errors import UsageError
from gatepost.contracts import Verdict
from gatepost.data.json import dumps
from gatepost.engine.try_log import TryLog
from gatepost.models import ModelPool, ModelSpec, ToolCall
from gatepost.repair import Tools, list_violations
from gatepost.tools import Toolbox
from gatepost.workflows import Prompt, Step


def prepare_tools(step: Step, prompt: Prompt, specs: Sequence[ModelSpec], pool: ModelPool) -> None:
    """Raises `UsageError` if a model could use none of the tools, or a credential is missing."""
    if not (prompt.agent_tools or prompt.tools):
        return
    for spec in specs:
        model = pool.get(spec)
        # A command works where an agent does, but has no tools that could be granted.
        kind = None if spec.backend == "command" else model.tool_kind
        usable = {"agent": prompt.agent_tools, "functions": prompt.tools, None: ()}
        if not usable[kind] and spec.backend != "scripted":
            takes = {
                "agent": "it takes its own tools by name, and no OpenAPI spec",
                "functions": "it takes OpenAPI specs, and names are for `claude` and `codex`",
                None: "it calls no tools",
            }[kind]
            message = f'{model.name} cannot use the tools of step "{step.id}": {takes}'
            remedy = "choose another model, or change `tools`"
            raise UsageError(f"{message}; {remedy}", file=step.place.file, line=step.place.line)
        try:
            model.check_grants(prompt.agent_tools)
        except UsageError as error:
            raise UsageError(error.message, file=step.place.file, line=step.place.line) from None
    for auth in {tool.service.auth for tool in prompt.tools if tool.service.auth}:
        pool.conceal(auth.variable)
        if any(pool.get(spec).tool_kind != "agent" for spec in specs):
            auth.secret()


@asynccontextmanager
async def recorded_tools(prompt: Prompt, log: TryLog) -> AsyncIterator[Tools | None]:
    if not prompt.tools:
        yield None
        return
    async with aclosing(Toolbox(prompt.tools)) as toolbox:
        descriptions = tuple(tool.description for tool in prompt.tools)
        yield Tools(descriptions, partial(_call, toolbox, log), prompt.max_tool_rounds)


async def _call(toolbox: Toolbox, log: TryLog, call: ToolCall) -> str:
    """On disk before it is made, so that a kill hides no side effect."""
    row = log.begin()
    row.decoding = f"tool {call.name}"
    row.messages = dumps([{"role": "arguments", "content": call.arguments}])
    log.write(row)
    result = await toolbox.call(call)
    row.reply, row.log = result.text or None, result.request
    log.end(row, f"tool_{result.outcome}", Verdict(violations=list(result.violations)))
    if result.violations:
        faults = list_violations(result.violations)
        return "\n- ".join(["The call was not made. Correct this and call again:", *faults])
    return result.text
