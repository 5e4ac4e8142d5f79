"""Putting a run's recorded replies through today's contracts. No model or script is called."""

from collections.abc import AsyncIterator
from typing import Any, TypedDict

from gatepost.contracts import Verdict, Violation
from gatepost.data.json import loads
from gatepost.engine import RunContext, StepChecker, TaskError, check_data, find_step, require_input
from gatepost.journal import ROOT, Journal, RunRow, TaskPath, TaskRow, TryRow
from gatepost.runs.ownership import workflow_of
from gatepost.workflows import EvaluationError, Prompt, Uses

_Judged = tuple[str, bool, Verdict]
"""Where a text came from, whether it was accepted then, and what the gate says now."""


class Replay(TypedDict):
    """What today's contracts make of a run. `ok` is false if an accepted value no longer passes."""

    run_id: str
    ok: bool
    replayed: int
    changes: list[dict[str, Any]]
    gone: list[str]


async def replay_run(journal: Journal, run: RunRow) -> Replay:
    replayed = 0
    changes: list[dict[str, Any]] = []
    with RunContext(journal, run, workflow_of(run)) as context:
        async for path, was_accepted, verdict in _judge_all(context):
            replayed += 1
            if verdict.ok != was_accepted:
                now = "accepted" if verdict.ok else "rejected"
                violations = [vars(violation) for violation in verdict.violations]
                changes.append({"path": path, "now": now, "violations": violations})
        paths = [TaskPath.parse(state.path) for state in journal.states(run.id) if state.path]
        gone = {"/".join(path.step_ids) for path in paths if not find_step(context.workflow, path)}
    ok = all(change["now"] == "accepted" for change in changes)
    return {
        "run_id": run.id,
        "ok": ok,
        "replayed": replayed,
        "changes": changes,
        "gone": sorted(gone),
    }


async def _judge_all(context: RunContext) -> AsyncIterator[_Judged]:
    workflow, values = context.workflow, context.values
    if workflow.input:
        yield "inputs", True, check_data(workflow.input, values.given(ROOT))
    for row in context.journal.tasks(context.run.id):
        if find_step(workflow, TaskPath.parse(row.path)):
            try:
                async for judged in _judge_task(context, row):
                    yield judged
            except (TaskError, EvaluationError) as error:
                violation = Violation("", "check", str(error))
                yield row.path, row.status == "accepted", Verdict(violations=[violation])
    if workflow.output_contract and (root := values.row(ROOT)) and root.status == "accepted":
        yield "output", True, check_data(workflow.output_contract, values.value(root))


async def _judge_task(context: RunContext, row: TaskRow) -> AsyncIterator[_Judged]:
    inputs = context.task_inputs(TaskPath.parse(row.path))
    checker = StepChecker(inputs, context.run.id, run_scripts=False)
    if row.value is not None:
        require_input(inputs)
    action = inputs.step.action
    if row.role == "workflow" and isinstance(action, Uses) and action.workflow.input:
        yield row.path, True, check_data(action.workflow.input, context.values.given(row.path))
    if not isinstance(inputs.step.action, Prompt):
        if row.value is not None:
            yield row.path, True, await checker.check_row(row)
        return
    for one in context.journal.tries(context.run.id, row.path):
        text = one.reply if one.text is None else one.text
        if text is not None and _can_be_judged(one):
            yield row.path, one.outcome == "accepted", await checker.check_text(text, strict=False)


def _can_be_judged(one: TryRow) -> bool:
    """What only a script rejected would seem to pass now, merely because no script runs."""
    by_contract = any(
        violation["rule"] not in ("script", "changes") for violation in loads(one.violations)
    )
    return one.outcome == "accepted" or (one.outcome == "rejected" and by_contract)
