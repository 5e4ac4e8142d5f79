"""The journal's rows. Each field is a column of the same name."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from gatepost.data.json import dumps, loads

RunStatus = Literal["succeeded", "failed", "waiting", "running", "interrupted", "cancelled"]
TaskStatus = Literal["accepted", "skipped", "tolerated", "failed", "running", "waiting", "refused"]
FINISHED = ("accepted", "skipped", "tolerated")
"""A row with one of these is the task's outcome, and the task never runs again."""

Role = Literal["task", "items", "rounds", "workflow"]
"""Whether a row stands for work, or holds the parts of a `for_each`, an `until` or a `uses`."""

TryKind = Literal["call", "code", "answer", "tool", "hook", "cached"]
"""A model's call; a script, function or value; a person's answer; a call that a model made to a
tool; a command beside a step; or a value taken from an earlier run."""


class _Detailed:
    __slots__ = ()
    details: str | None

    def noted(self, key: str) -> Any:
        return loads(self.details).get(key) if self.details else None

    def note(self, **details: Any) -> None:
        self.details = dumps(loads(self.details or "{}") | details)  # type: ignore[misc]


UNSETTLED = -1
"""A task's `doubt` where a later review leaves some of its fields in doubt, or contested."""


@dataclass(kw_only=True, slots=True)
class RunRow:
    """One run of a workflow. Its inputs and output are in its task with the empty path."""

    id: str
    workflow: str
    file: str
    """Empty for a request to the proxy, which is on record as a run but has no workflow."""
    status: RunStatus = "running"
    error: str | None = None
    steps: str
    """JSON: each step's id, kind, description and predecessors, so that no file is needed."""
    choices: str
    """JSON: the models, address and concurrency that the run was given."""
    fingerprint: str | None = None
    """Of the steps, models and output that the run began with. None before format 2."""
    forked_from: str | None = None
    cancel_requested: int = 0
    created: float
    claimed: float
    """When the latest owner took the run."""
    seconds: float = 0
    """The running time under owners that have ended."""
    batch_id: str | None = None
    batch_key: str | None = None
    """The digests of the workflow as it was, and of the row that this run is for."""
    batch_position: int | None = None
    """Its row's place in the batch as that last ran. None once the row is gone or changed."""
    confidence: float | None = None
    """Of a batch's row, to sort by."""
    about: str | None = None
    """The start of its inputs, to search in."""
    subject: str | None = None
    """A digest of its workflow's identity and its inputs, with files by their content.

    A review holds for the runs that have its subject. Only a batch's runs have one.
    """
    moved: int = 0
    """1 if its files have moved since it ran, so that a value made from a path is out of date."""
    gone: int = 0
    """1 if its file or line is gone, and `--append` has kept its row in the table."""
    reviewed_status: str | None = None
    """Its row's status in a batch's table, where reviews make that differ from `status`."""
    alive: float | None = None
    """The time of its owner's last heartbeat. A run that ends within seconds has none."""


@dataclass(kw_only=True, slots=True)
class BatchRow:
    """A workflow over one table or folder. The same pair is the same batch, however often run."""

    id: str
    workflow: str
    file: str
    source: str
    created: float
    details: str | None = None
    """JSON: its workflow's versions, its number of rows, those refused, why it stopped."""


@dataclass(kw_only=True, slots=True)
class TaskRow(_Detailed):
    """One step, for one item and one round: its state and, once it is accepted, its value."""

    run_id: str
    path: str
    parent: str | None
    step: str
    item: int | None = None
    round: int | None = None
    role: Role = "task"
    status: TaskStatus
    format: Literal["json", "xml", "text"] | None = None
    value: str | None = None
    """JSON. A fan-out or a loop has none: its value is read from its parts."""
    document: str | None = None
    """The XML, where the contract is an XSD."""
    given: str | None = None
    """JSON: a workflow's inputs, a fan-out's list, or the question for a person."""
    items: int | None = None
    again: int = 0
    """1 on a round after which `until` was still false."""
    error: str | None = None
    work_digest: str | None = None
    gate_digest: str | None = None
    cache_key: str | None = None
    prompt: str | None = None
    """A model task's own prompt, without the outline, the examples or any repair."""
    details: str | None = None
    """JSON: an object of whatever else is known of the result."""
    doubt: float | None = None
    """The confidence of a value or a draft that a person should look at, or `UNSETTLED`."""
    turn: float | None = None
    """Its place in the queue, if it is part of a random sample. Those come first."""
    started: float
    finished: float | None = None

    @property
    def confidence(self) -> Any:
        """That of its accepted value, or None."""
        return self.noted("confidence") if self.status == "accepted" else None


@dataclass(kw_only=True, slots=True)
class TryRow(_Detailed):
    """One piece of work for a task, whether or not it gave the task's value."""

    id: int | None = None
    run_id: str
    path: str
    top_step: str
    """The step of the run's own workflow that this try counts towards."""
    kind: TryKind
    name: str | None = None
    """The tool, the hook, who answered, or the run that a cached value came from."""
    model: str | None = None
    """None unless this was a model call."""
    repair: int = 0
    """1 for a call made after a rejected one. Every count of repairs reads this."""
    attempt: int = 1
    outcome: str = "unfinished"
    messages: str | None = None
    decoding: str | None = None
    reply: str | None = None
    text: str | None = None
    """What the gate was given, where that is not the reply itself."""
    reasoning: str | None = None
    violations: str = "[]"
    fixes: str = "[]"
    error: str | None = None
    log: str | None = None
    details: str | None = None
    """JSON: an object of whatever else is known of this kind of try."""
    requests: int = 1
    """How many a model call took. Asking field by field takes several."""
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    usd: float | None = None
    inherited: int = 0
    """1 if a fork copied it, so that it cost this run nothing."""
    started: float
    seconds: float | None = None


@dataclass
class Spent:
    """What some model calls cost. `usd` is None where no price is known."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    usd: float | None = None
    requests: int = 0
    """What a budget of calls counts."""

    def add(self, more: "Spent", *, less: "Spent") -> None:
        self.calls += more.calls - less.calls
        self.requests += more.requests - less.requests
        self.input_tokens += more.input_tokens - less.input_tokens
        self.output_tokens += more.output_tokens - less.output_tokens
        self.cached_tokens += more.cached_tokens - less.cached_tokens
        if more.usd is not None:
            self.usd = (self.usd or 0) + more.usd - (less.usd or 0)


class TaskState(NamedTuple):
    """A task's row without its documents."""

    path: str
    role: Role
    status: TaskStatus
    items: int | None
    again: int
    work_digest: str | None
    gate_digest: str | None

    def has_other_work(self, work_digest: str) -> bool:
        """Say whether it ran with another prompt or command than the step with this digest has."""
        return self.work_digest != work_digest

    def has_other_gate(self, gate_digest: str) -> bool:
        """Say whether it was accepted under another contract, or other checks."""
        return self.gate_digest not in (None, gate_digest)


@dataclass(kw_only=True, slots=True)
class ReviewRow(_Detailed):
    """What a person says that a task's value should be. Only `erase` removes it."""

    id: int | None = None
    run_id: str
    path: str
    workflow: str
    """The name of the workflow that holds the step, which may be one that the run used."""
    file: str
    step: str
    verdict: Literal["confirmed", "corrected"]
    author: str | None
    created: float
    inputs: str
    """JSON: the names that the task could read."""
    prompt: str | None
    """Only where `inputs` would not give it again, as with an XML document, which prints as XML."""
    draft: str | None
    """JSON: the model's value, if it gave one."""
    value: str
    document: str | None = None
    withdrawn: float | None = None
    """When its author undid it. It then counts for nothing."""
    workflow_id: str
    """The identity of the workflow that holds the step, which outlasts its name and its path."""
    subject: str | None = None
    """That of its run. A review from before format 4 has none until its content is next seen."""
    details: str | None = None
    """JSON: digests of what the task read and was asked. See `engine.corrections.basis`."""


@dataclass(kw_only=True, slots=True)
class PredictionRow:
    """A model's valid answer to one task, and whether it passed without a person."""

    id: int | None = None
    scope: str
    """A digest of the step and the model. Answers are counted together only within one."""
    about: str
    """Its run's subject, or else its run's id."""
    path: str
    run_id: str
    workflow_id: str
    workflow: str
    step: str
    model: str
    chain: str
    """JSON: the names of all the step's models."""
    answer: str
    """A digest of the value."""
    confidence: float | None
    learnt: int
    """1 if the model had this case in its training, so that the answer shows nothing."""
    cohort: int
    """The id of the journal's last review when it was first answered."""
    batch_id: str | None
    batch_position: int | None
    draw: float
    selection: Literal["all", "drawn"] | None
    passed: int
    max_error: float | None
    risk: float
    created: float
    updated: float


@dataclass(kw_only=True, slots=True)
class WorkflowRow:
    """A workflow file that has a batch or a review, and the identity that these belong to."""

    file: str
    id: str
    name: str
    steps: str | None
    """Digests of its steps' work and gates, by which it is recognised in another place."""
    home: str
    """Its file when it was first seen."""
    seen: float


@dataclass(kw_only=True, slots=True)
class WrittenFile:
    """A file of results or cases that Gatepost wrote, or a kept copy of an edited one."""

    id: int | None = None
    file: str
    digest: str | None
    """Of its bytes as they were written. A kept copy has none."""
    workflow_id: str | None
    answers: int
    written: float


@dataclass(kw_only=True, slots=True)
class WrittenRow:
    """A run's row as tables showed it from one moment on."""

    id: int | None = None
    run_id: str
    subject: str | None
    shown: str
    """JSON: an object of its `inputs`, its `output` and the `questions` that waited."""
    reviewed_by: str | None
    written: float
    taken_from: str | None = None
    """If set, this is how the row stood in that file when `review --from` last took it."""
    batch_id: str | None = None
    files: str | None = None
    """JSON: the digest of each file that its inputs name, by its path, for `erase`."""
