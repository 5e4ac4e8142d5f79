"""A person's answer to a `human` step, or to a model task that was handed on to them.

It passes the same gate as a model's reply.
"""

import os
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

from gatepost._errors import ConflictError, UsageError
from gatepost.contracts import Verdict, parse_json
from gatepost.data.json import dumps, loads, loads_exact
from gatepost.data.parts import ABSENT
from gatepost.engine import (
    RunContext,
    RunSettings,
    RunWorktrees,
    StepChecker,
    TaskError,
    TryLog,
    accept,
    find_step,
    model_answer,
    performed_runs,
    pool_for,
    see_reviews,
)
from gatepost.journal import Journal, Reviews, RunRow, TaskPath, TaskRow, TryRow
from gatepost.runs.authors import author
from gatepost.runs.consent import question_has_changed
from gatepost.runs.following import follow_review
from gatepost.runs.options import RunOptions
from gatepost.runs.ownership import workflow_of
from gatepost.runs.preview import Preview
from gatepost.runs.reopen import reopen
from gatepost.runs.reviews import new_review
from gatepost.workflows import EvaluationError, Human, Prompt, Step, Workflow, as_text


class WaitingTask:
    """A task that waits for a person. Anyone may answer it; the run's next owner goes on."""

    def __init__(
        self,
        journal: Journal,
        run: RunRow,
        name: str,
        options: RunOptions | None = None,
        workflow: Workflow | None = None,
    ) -> None:
        """Find a waiting task by its path, or by its step's id if only one of those waits.

        `options` are those that the run will go on with. `workflow` spares loading it again.
        """
        _refuse_from_inside(run)
        self._options = options or RunOptions()
        self._journal = journal
        self._run = run
        self._row = _waiting_row(journal, run, name)
        self.path = TaskPath.parse(self._row.path)
        self.text: str = loads(self._row.given or '""')
        self._workflow = workflow or workflow_of(run)
        step = find_step(self._workflow, self.path)
        if not (step and isinstance(step.action, Prompt if self._row.noted("reason") else Human)):
            raise UsageError(
                f"{self.path} is no longer the kind of step that asked; resume the run instead"
            )
        self.step: Step = step
        self.is_approval = isinstance(step.action, Human) and step.action.approval
        details = loads_exact(self._row.details or "{}")
        self._model_draft = dumps(details["draft"]) if "draft" in details else None
        self.draft = self._model_draft
        """A model's best answer, with the fields that a person has reviewed before, as JSON."""
        self._draft_document: str | None = details.get("draft_document")
        preview = Preview(journal, run, self._workflow)
        if preview.reviews and (draft := preview.value_of(self.path)) is not ABSENT:
            self.draft, self._draft_document = dumps(draft), getattr(draft, "xml", None)

    async def approve(self) -> Verdict:
        """Say yes to an approval, or to a model's draft."""
        if self._draft_document:
            return await self.answer(self._draft_document)
        if self.draft is not None:
            return await self.give(loads_exact(self.draft))
        if not self.is_approval:
            raise UsageError(f"{self.path} needs an answer that fits its schema, not an approval")
        return await self._settle(None, lambda checker: checker.check_data({"approved": True}))

    async def answer(self, text: str) -> Verdict:
        """Submit an answer. A rejected one is put on record, and the task keeps waiting."""
        self._require_a_question()
        text = text.removesuffix("\n")
        is_xml = self.step.contract and self.step.contract.language == "xml"
        if is_xml and isinstance(self.step.action, Prompt) and (data := parse_json(text).text):
            return await self.give(loads_exact(data))  # The record shows a draft as data.
        return await self._settle(text, lambda checker: checker.check_text(text, strict=False))

    async def give(self, value: Any) -> Verdict:
        """Do as `answer` does, with the document as data."""
        self._require_a_question()
        if self.step.contract is None:
            return await self.answer(as_text(value))
        return await self._settle(dumps(value), lambda checker: checker.check_data(value))

    @property
    def draft_text(self) -> str | None:
        """The draft as `answer` takes it, for a person to edit."""
        if self.draft is None or self._draft_document:
            return self._draft_document
        data, contract = loads_exact(self.draft), self.step.contract
        if contract and contract.language == "xml":
            return contract.check_value(data).text
        return dumps(data, indent=2) if contract else data

    @cached_property
    def _redact(self) -> Callable[[str], str]:
        return pool_for(RunSettings.parse(self._run.choices), self._workflow).redact

    def _require_a_question(self) -> None:
        if self.is_approval:
            raise UsageError(f"{self.path} is an approval; approve it or reject it")

    async def refuse(self, reason: str | None = None) -> None:
        """Refuse to answer, so that the task fails when the run next comes to it."""
        await self._rehearse_going_on(lambda _: None)
        self._row.status = "refused"
        self._row.error = (
            self._redact(f"a person refused: {reason}") if reason else "a person refused"
        )
        log = self._log()
        attempt = self._attempt(log, reason)
        with self._journal.transaction():
            self._store()
            log.end(attempt, "refused")

    def _log(self) -> TryLog:
        warn = self._options.observer.warn
        return TryLog(self._journal, self._run.id, self.path, warn, self._redact)

    def _attempt(self, log: TryLog, text: str | None) -> TryRow:
        """Begin an answer's try, with who gave it and which commits they were asked about."""
        attempt = log.begin("answer", name=author())
        attempt.reply = text
        if commits := self._row.noted("commits"):
            attempt.note(commits=commits)
            attempt.log = "\n".join(f"saw {branch} at {sha}" for branch, sha in commits.items())
        return attempt

    async def _settle(
        self, text: str | None, judge: Callable[[StepChecker], Awaitable[Verdict]]
    ) -> Verdict:
        await self._rehearse_going_on(self._require_same_question)
        journal, run, row = self._journal, self._run, self._row
        log = self._log()
        attempt, review = self._attempt(log, text), None
        with RunContext(journal, run, self._workflow) as context:
            values = see_reviews(context)
            inputs = context.task_inputs(self.path)
            checker = StepChecker(inputs, run.id)
            try:
                async with RunWorktrees(context).judging_an_answer(inputs, log):
                    verdict = await judge(checker)
                if verdict.ok:
                    result = checker.result(verdict)
                    if isinstance(self.step.action, Prompt):
                        draft = model_answer(row)
                        review = new_review(context, self.path, row, draft, result)
                        kept = {k: v for k in ("files", "worktree") if (v := row.noted(k))}
                        row.details = dumps(kept | {"model_answer": self._model_draft})
                    if values:
                        row.note(reviews=values.in_force)
                    accept(row, result, inputs, self._redact)
            except (TaskError, EvaluationError) as error:
                raise UsageError(f"the answer cannot be taken: {error}") from None
        log.end(attempt, "accepted" if verdict.ok else "rejected", verdict)
        if log.accepted:
            row.finished = time.time()
            with journal.transaction():
                self._store()
                journal.put_try(log.accepted)
                if review:
                    review.created = row.finished  # An earlier one would leave it in the queue.
                    Reviews(journal).add(review)
                    # This run is brought up to date as it goes on, but its duplicates are not.
                    if self._run.subject and journal.runs_about(self._run.subject)[1:]:
                        follow_review(journal, self._run, self._workflow)
        return verdict

    async def _rehearse_going_on(self, then: Callable[[RunContext], None]) -> None:
        """Check that the run could continue now, so that no answer takes effect only later."""
        self._options.settings(self._workflow, RunSettings.parse(self._run.choices))
        with RunContext(self._journal, self._run, self._workflow) as context:
            await reopen(context, rehearsal=then)

    def _require_same_question(self, context: RunContext) -> None:
        if question_has_changed(context, self.path) or self._commit_has_changed(context):
            raise ConflictError(
                f"the question of {self.path} has changed since it was asked; "
                f"to see it as it is now: gatepost resume {self._run.id}"
            )

    def _commit_has_changed(self, context: RunContext) -> bool:
        if not (shown := self._row.noted("worktree")):
            return False
        last = RunWorktrees(context).last_commit(self.path)
        return bool(
            isinstance(self.step.action, Human) and last and last["commit"] != shown["commit"]
        )

    def _store(self) -> None:
        journal, row = self._journal, self._row
        with journal.transaction(row.run_id):
            stored = journal.task(row.run_id, row.path)
            if not stored or stored.status != "waiting":
                raise ConflictError(f"{self.path} has been answered in the meantime")
            if stored.given != row.given or stored.noted("commits") != row.noted("commits"):
                raise ConflictError(f"{self.path} has asked another question in the meantime")
            journal.put_task(row)


def _refuse_from_inside(run: RunRow) -> None:
    """Refuse an answer from one of the run's own tasks, such as an agent approving itself."""
    import psutil

    environments = [dict(os.environ)]
    for process in psutil.Process().parents():
        with suppress(psutil.Error):
            environments.append(process.environ())
    tasks_of = [env.get("GATEPOST_RUN_ID") for env in environments if "GATEPOST_TASK_KEY" in env]
    if run.id in (*tasks_of, *performed_runs.get()):
        raise UsageError(f"a task of run {run.id} may not answer for a person in that same run")


def _waiting_row(journal: Journal, run: RunRow, name: str) -> TaskRow:
    if run.status == "cancelled":
        raise ConflictError(f"run {run.id} was cancelled; resume it first")
    waiting = journal.waiting(run.id)
    found = [row for row in waiting if row.path == name] or [
        row for row in waiting if name in TaskPath.parse(row.path).step_ids
    ]
    if len(found) == 1:
        return found[0]
    if not waiting:
        raise ConflictError(f"run {run.id} is not waiting for an answer")
    paths = ", ".join(row.path for row in (found or waiting)[:10])
    fault = f'several tasks of "{name}" wait' if found else f'"{name}" is not waiting'
    raise ConflictError(f"{fault}; name one of {paths}")
