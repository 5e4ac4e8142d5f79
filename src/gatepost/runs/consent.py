"""A person's answer holds for the question that they saw, and for no other."""

from collections.abc import Iterator
from functools import cache, partial
from shlex import quote
from typing import Any

from gatepost._errors import UsageError
from gatepost.engine import RunContext, TaskError, TaskInputs, variables
from gatepost.journal import FINISHED, ROOT, TaskPath, TaskRow
from gatepost.runs.dependence import steps_after, steps_before
from gatepost.workflows import EvaluationError, Human, Prompt, Uses, Value, render_prompt


class OutdatedAnswersError(UsageError):
    """Work that is still to be done would rest on answers to other questions."""

    def __init__(self, paths: list[TaskPath], fork: str) -> None:
        self.paths = paths
        super().__init__(f"{_outdated(paths[0])}; undo the change, or {_ask_again(paths[0], fork)}")


def review_answers(
    context: RunContext, answered: list[TaskPath], source: RunContext | None, fork: str
) -> list[str]:
    """Gives warnings, or raises `UsageError`. `source` is the run that this one forks."""
    has_work_after = cache(partial(_has_work_after, context))
    needed = [path for path in answered if any(map(has_work_after, path.steps_around()))]
    changed = [path for path in answered if question_has_changed(context, path)]
    if outdated := sorted(set(changed).intersection(needed), key=str):
        raise OutdatedAnswersError(outdated, fork)
    warnings = [f"{_outdated(path)}; {_ask_again(path, fork)}" for path in changed]
    if needed and source and source.values.given(ROOT) != context.values.given(ROOT):
        for step in dict.fromkeys(step for path in needed for step in path.steps_around()):
            _require_same_grounds(source, context, step, fork)
        for step in dict.fromkeys(path.whole_step for path in needed):
            warnings.append(
                f"{step} was answered under other inputs, and its question does not show the "
                f"change; {_ask_again(step, fork)}"
            )
    return warnings


def question_has_changed(context: RunContext, path: TaskPath) -> bool:
    inputs = context.task_inputs(path)
    assert isinstance(inputs.step.action, Human)
    try:
        question = inputs.step.action.question.render(inputs.names).strip()
    except EvaluationError:
        return True
    return bool(question != context.values.given(path))


def _outdated(path: TaskPath) -> str:
    return f"{path} was answered, but its question is now another"


def _ask_again(path: TaskPath, fork: str) -> str:
    return f"to ask it again: {fork} {quote(str(path))}"


def _has_work_after(context: RunContext, step: TaskPath) -> bool:
    later = steps_after(context.workflow, step) | ({step} if context.step(step).until else set())
    return any(not row or row.status not in FINISHED for row in map(context.values.row, later))


def _require_same_grounds(source: RunContext, now: RunContext, step: TaskPath, fork: str) -> None:
    """A question that reads a kept result would go on showing the old input."""
    for earlier in (*steps_before(now.workflow, step), step):
        for row in _finished_tasks(now, earlier):
            path, is_list = TaskPath.parse(row.path), row.role == "items"
            if _request(source.task_inputs(path), is_list) != _request(
                now.task_inputs(path), is_list
            ):
                raise UsageError(
                    f"an answer rests on {path}, which would be kept though it read an input that "
                    f"is now another; to run it again, and ask again: {fork} {quote(str(earlier))}"
                )


def _finished_tasks(context: RunContext, path: TaskPath | str) -> Iterator[TaskRow]:
    """A step's own row, and those of its items and rounds."""
    row = context.values.row(path)
    if row and row.status == "accepted" and row.role != "rounds":
        yield row
    if row and row.role in ("items", "rounds"):
        for part in context.journal.parts(row.run_id, row.path):
            yield from _finished_tasks(context, part.path)


def _request(inputs: TaskInputs, is_list: bool) -> Any:
    """What a task's templates give. What a program reads from its stdin cannot be known."""
    step, names = inputs.step, inputs.names
    try:
        match step.action:
            case _ if is_list and step.for_each:
                return step.for_each.evaluate(names)
            case Prompt(system=system) as prompt:
                return (
                    render_prompt(prompt, names),
                    system and system.render(names),
                    variables(inputs),
                )
            case Value(value=computation) | Uses(inputs=computation):
                return computation.evaluate(names)
            case Human(question=question):
                return question.render(names)
        return variables(inputs), step.cwd and step.cwd.render(names)
    except (EvaluationError, TaskError) as error:
        return str(error)
