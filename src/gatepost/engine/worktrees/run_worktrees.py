"""A run's worktrees. The journal says which commit each is at, and git is made to follow."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from gatepost.engine.context import RunContext
from gatepost.engine.errors import TaskError
from gatepost.engine.steps.shell import working_folder
from gatepost.engine.task_inputs import TaskInputs
from gatepost.engine.try_log import TryLog
from gatepost.engine.worktrees.bench import Bench, WorktreeBench, put_in_order
from gatepost.engine.worktrees.checkout import Checkout
from gatepost.engine.worktrees.git import GitError, git, git_or_none
from gatepost.engine.worktrees.worktree import Worktree, starting_point
from gatepost.journal import TaskPath, TaskRow
from gatepost.workflows import ChangesCheck, Prompt, Uses

_LONGEST_SUBJECT = 72


class RunWorktrees:
    """Readies the files for a run's tasks, and knows which commit each worktree is at."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._journal = context.journal
        self._run_id = context.run.id

    async def open(self, inputs: TaskInputs, row: TaskRow, log: TryLog) -> None:
        """A task with parts fixes where they start from."""
        if inputs.worktree or isinstance(inputs.step.action, Uses):
            bench = await self.bench(inputs, log)
            if isinstance(bench, WorktreeBench):
                await bench.finish(row, inputs.step.id)
                row.note(opened_at=bench.before)

    async def whole_bench(self, inputs: TaskInputs, row: TaskRow, log: TryLog) -> Bench | None:
        """For the checks of a used workflow, whose changes are those of all its steps."""
        if bench := await self.bench(inputs, log):
            bench.before = row.noted("opened_at") or bench.before
        return bench

    async def note_commit(self, inputs: TaskInputs, row: TaskRow, log: TryLog) -> None:
        """For a task that does no work itself."""
        if inputs.worktree and (bench := await self.bench(inputs, log)):
            await bench.finish(row, inputs.step.id)

    async def bench(self, inputs: TaskInputs, log: TryLog) -> Bench | None:
        """Ready the files for a task whose turn it is."""
        if inputs.worktree:
            last = self.last_commit(inputs.path) or await self._base(inputs.path)
            return await WorktreeBench.set_up(inputs.worktree, last, log)
        if not any(isinstance(check, ChangesCheck) for check in inputs.step.checks):
            return None
        try:
            checkout = await Checkout.around(working_folder(inputs))
        except GitError as error:
            raise TaskError(f"a `changes` check needs a git checkout, but {error}") from None
        # Kept in a ref, since what the task did before a kill counts as its change too.
        before = f"refs/gatepost/before/{inputs.key}"
        if not await git_or_none(checkout.top, "rev-parse", "--verify", before):
            await checkout.git("update-ref", before, await checkout.snapshot())
        return Bench(checkout, before)

    def last_commit(self, path: TaskPath) -> dict[str, Any] | None:
        """What is noted of the worktree that the task is in, by the tasks other than itself."""
        owner = str(self._context.worktree_owner(path))
        notes = self._journal.notes(self._run_id, "worktree", owner)
        notes.pop(str(path), None)
        own = (note for note in notes.values() if note["owner"] == owner)
        if last := max(own, key=lambda note: note["number"], default=None):
            return last  # type: ignore[no-any-return]
        opened = self._context.values.row(owner)
        base = opened.noted("worktree") if opened else None
        # The owner's own note outlives the tasks inside it, when a fork leaves those out.
        return base and base | {
            "commit": base["base"],
            "diffstat": "",
            "number": 0,
            "made_by": None,
        }

    async def _base(self, path: TaskPath) -> dict[str, Any]:
        owner = self._context.worktree_owner(path)
        assert owner
        inputs = self._context.task_inputs(owner)
        assert inputs.step.worktree
        outer = self._context.worktree(owner.parent) if owner.parent else None
        home = outer.folder if outer else inputs.scope.workflow.folder
        if not (named := inputs.step.worktree.render(inputs.names).strip()):
            raise TaskError("`worktree` is empty; give it the path of a git repository")
        repository, head = await starting_point(home / Path(named).expanduser())
        place = {"owner": str(owner), "repository": str(repository), "base": head}
        return place | {"commit": head, "diffstat": "", "number": 0, "made_by": None}

    def commits_shown(self, inputs: TaskInputs, row: TaskRow) -> dict[str, str]:
        """By branch, what a question is about: its worktree, or those of the steps that it sees."""
        if own := row.noted("worktree"):
            return {own["branch"]: own["commit"]}
        values, scope = self._context.values, inputs.path.scope
        seen = [values.detail(values.row(TaskPath(scope, i)), "worktree") for i in inputs.step.sees]
        notes = [note for each in seen for note in (each if isinstance(each, list) else [each])]
        commits = {note["branch"]: note["commit"] for note in notes if note}
        question = row.given or ""
        named = {b: c for b, c in commits.items() if c[:7] in question or _names(question, b)}
        return named or commits

    async def hold_to_answers(self, log: TryLog) -> None:
        """Once a person has answered, a finished branch may carry nothing that they did not see."""
        if not self._journal.answered(self._run_id):
            return
        finished = defaultdict(list)
        for path, note in self._journal.notes(self._run_id, "worktree").items():
            if note["owner"] == path:
                finished[Path(note["repository"])].append(note)
        for repository, notes in finished.items():
            listed = ("--format=%(refname:lstrip=2) %(objectname)", "refs/heads/gatepost")
            tips = dict(
                map(str.split, (await git(repository, "for-each-ref", *listed)).splitlines())
            )
            for note in notes:
                if tips.get(note["branch"], note["commit"]) != note["commit"]:
                    async with (worktree := Worktree(Path(note["folder"]))).turn():
                        await put_in_order(worktree, note, log)


def commit_message(inputs: TaskInputs, row: TaskRow) -> str:
    action = inputs.step.action
    asked = row.prompt if isinstance(action, Prompt) else None
    about = (asked or inputs.step.description).strip().partition("\n")[0]
    subject = f"{inputs.step.id}: {about}" if about else inputs.step.id
    subject = "".join(filter(str.isprintable, subject))[:_LONGEST_SUBJECT]
    return f"{subject}\n\nGatepost-Run: {row.run_id}\nGatepost-Task: {row.path}"


def _names(question: str, branch: str) -> bool:
    """The branch of item 1 begins that of item 10."""
    return re.search(rf"{re.escape(branch)}(?!\w)", question) is not None
