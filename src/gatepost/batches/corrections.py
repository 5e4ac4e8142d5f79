"""A run's output as it is with the reviews of its tasks. The run itself stays as it was."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from gatepost.data.json import dumps, loads_exact
from gatepost.engine import RunContext, TaskError, check_data, find_step, output_of, result_of
from gatepost.journal import Journal, ReviewRow, RunRow, TaskPath, TaskRow, Values, exact_value
from gatepost.runs import names_seen, reviews_of, steps_after
from gatepost.workflows import Human, Prompt, Step, Value, Workflow, name_of


class Reviews:
    """A workflow's reviews. One holds for its own run, and for any task that saw the same."""

    def __init__(self, journal: Journal, workflow: Workflow) -> None:
        self._journal = journal
        self._workflow = workflow
        self._by_inputs: dict[str, list[ReviewRow]] = defaultdict(list)
        self._by_run: dict[str, list[ReviewRow]] = defaultdict(list)
        for review in reviews_of(journal, workflow, None):
            self._by_inputs[dumps(loads_exact(review.inputs)["inputs"])].append(review)
            self._by_run[review.run_id].append(review)

    def of(self, run_id: str) -> "Corrected | None":
        """None if there are none."""
        if not (self._by_run and (run := self._journal.run(run_id))):
            return None
        given = dumps(Values(self._journal, run_id).given(""))
        found = [*self._by_inputs.get(given, ()), *self._by_run.get(run_id, ())]
        found += self._by_run.get(run.forked_from or "", ())
        context = RunContext(self._journal, run, self._workflow)
        latest_last = sorted(found, key=lambda review: review.id or 0)
        held = {review.path: review for review in latest_last if self._holds(review, context)}
        return Corrected(self._journal, run, self._workflow, held) if held else None

    def _holds(self, review: ReviewRow, context: RunContext) -> bool:
        step = find_step(self._workflow, path := TaskPath.parse(review.path))
        if not (step and isinstance(step.action, Prompt) and context.values.row(path)):
            return False
        if not check_data(step.contract, exact_value(review.value, review.document)).ok:
            return False
        if step.action.attach and self._files(review.run_id, path) != self._files(
            context.run.id, path
        ):
            return False
        return names_seen(context.task_inputs(path)) == review.inputs

    def _files(self, run_id: str, path: TaskPath) -> Any:
        row = self._journal.task(run_id, str(path))
        return row and row.noted("files")


class Corrected(Values):
    """Gives a review in place of its task's value, and computes again what is only computed."""

    def __init__(
        self, journal: Journal, run: RunRow, workflow: Workflow, reviews: dict[str, ReviewRow]
    ) -> None:
        super().__init__(journal, run.id)
        self.reviews = reviews
        self._context = RunContext(journal, run, workflow)
        self._context.values = self

    def row(self, path: object) -> TaskRow | None:
        row = super().row(path)
        return replace(row, status="accepted") if row and row.path in self.reviews else row

    def value(self, row: TaskRow | None) -> Any:
        if row and (review := self.reviews.get(row.path)):
            return exact_value(review.value, review.document)
        if row is None or row.status != "accepted" or row.role in ("items", "rounds"):
            return super().value(row)
        if row.role == "workflow":
            return output_of(self._context, row.path).data
        inputs = self._context.task_inputs(TaskPath.parse(row.path))
        if not isinstance(action := inputs.step.action, Value):
            return super().value(row)
        verdict = check_data(inputs.step.contract, action.value.evaluate(inputs.names))
        if not verdict.ok:
            raise TaskError(f"{row.path}: {verdict.violations[0]}")
        return result_of(inputs.step.contract, verdict).data

    @property
    def has_output(self) -> bool:
        """Whether a person has given the whole output, however the run ended."""
        workflow = self._context.workflow
        step = output_step(workflow)
        return step is not None and str(TaskPath(step=step.id)) in self.reviews

    def output(self) -> Any:
        """Raises `TaskError` or `EvaluationError`."""
        return output_of(self._context, "").data

    def unreached(self) -> list[str]:
        """The steps that worked from a value that has been corrected since, and cannot again."""
        corrected = (path for path, each in self.reviews.items() if each.verdict == "corrected")
        around = {step for path in corrected for step in TaskPath.parse(path).steps_around()}
        later = {after for step in around for after in steps_after(self._context.workflow, step)}
        steps = ((path, self._context.step(path)) for path in later)
        return sorted(
            str(path)
            for path, step in steps
            if (step.for_each or not isinstance(step.action, Value | Human))
            and str(path) not in self.reviews
        )


def output_step(workflow: Workflow) -> Step | None:
    """The one whose value is the output, unchanged."""
    if workflow.output is None:
        return list(workflow.steps.values())[-1]
    name = workflow.output.source.strip("{} \n")
    return next((step for step in workflow.steps.values() if name_of(step.id) == name), None)
