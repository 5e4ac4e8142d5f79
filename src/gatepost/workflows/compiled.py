"""A workflow, compiled. Every file format loads into this, and the engine reads nothing else."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any, Protocol

from gatepost.contracts import Contract
from gatepost.models import ModelSpec
from gatepost.repair import DecodingMode, Example, QuotePath
from gatepost.tools import Tool

Names = Mapping[str, Any]
"""What a template or an expression may read."""


@dataclass(frozen=True)
class Place:
    file: Path
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class LoadWarning:
    """Something in a file that is passed over, or that may not do what its author expects."""

    place: Place
    message: str


class Expression(Protocol):
    """Raises `EvaluationError`."""

    @property
    def source(self) -> str: ...

    def evaluate(self, names: Names) -> Any: ...

    def holds(self, names: Names) -> bool: ...


class Template(Protocol):
    """Raises `EvaluationError`."""

    def render(self, names: Names) -> str: ...


class Computation(Protocol):
    """Raises `EvaluationError`."""

    def evaluate(self, names: Names) -> Any: ...


class History(Protocol):
    """What has happened so far in one use of a workflow."""

    @property
    def path(self) -> str: ...

    @property
    def inputs(self) -> Any: ...

    @property
    def outer(self) -> History:
        """That of the workflow that uses this one."""

    def inside(self, step: str, *, item: int | None = None, round: int | None = None) -> History:
        """That of a workflow that this one uses."""

    def succeeded(self, step: str) -> bool: ...

    def error(self, step: str) -> str | None:
        """The message of a failure that was tolerated."""

    def value(self, step: str, *, round: int | None = None) -> Any: ...


HISTORY = "the history"
"""The key of the `History` among the names, in a workflow that `reads_history`."""


class Envelope(Protocol):
    """Makes a model step's value of its accepted reply."""

    def wrap(self, text: str, data: Any, input_tokens: int, output_tokens: int) -> Any: ...

    def text_in(self, value: Any) -> str:
        """The reply again, for a gate that has changed since."""


class EvaluationError(Exception):
    """A template or an expression failed on the data that it was given."""


@dataclass(frozen=True)
class RequiredDocument:
    """A step's document, word for word under a heading. Without it the prompt's step fails."""

    heading: str
    step: str


@dataclass(frozen=True, kw_only=True)
class Prompt:
    template: Template
    appended: tuple[str, ...] = ()
    """Names whose documents follow the prompt's own text."""
    required_documents: tuple[RequiredDocument, ...] = ()
    system: Template | None = None
    models: tuple[ModelSpec, ...] = ()
    """The step's own fallback chain. Empty leaves the choice to the run."""
    preferred_model: ModelSpec | None = None
    """It gives way to the run's choice, and lends its name to a choice of its bare backend."""
    examples: tuple[Example, ...] = ()
    decoding: DecodingMode = "auto"
    max_retries: int
    cache: bool = False
    agent_tools: tuple[str, ...] = ()
    """An agent's own tools that the step grants."""
    optional_tools: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By backend, more such tools. A model that is no agent does without them."""
    unrestricted: bool = False
    """The user lets the agent do anything without asking."""
    tools: tuple[Tool, ...] = ()
    max_tool_rounds: int = 0

    def grants(self, chain: Iterable[ModelSpec]) -> tuple[str, ...]:
        """The agents of a chain share a workplace, so each gets only what all of them may have."""
        lists = [tools for spec in chain if (tools := self.optional_tools.get(spec.backend))]
        shared = [tool for tool in lists[0] if all(tool in each for each in lists)] if lists else []
        return (*self.agent_tools, *shared)


@dataclass(frozen=True)
class Script:
    command: str
    report: Callable[[int, str], Any] | None = None
    """Makes the result of the exit status and the output. Raises `EvaluationError` to fail."""
    leaves_file: bool = False
    """It gets no stdin, and its result is the `<id>.xml` that it leaves in the run's folder."""


@dataclass(frozen=True)
class Python:
    function: Callable[[dict[str, Any]], Any]
    module: str


@dataclass(frozen=True)
class Value:
    value: Computation


@dataclass(frozen=True)
class Human:
    question: Template
    approval: bool


@dataclass(frozen=True)
class Uses:
    workflow: Workflow
    inputs: Computation


Action = Prompt | Script | Python | Value | Human | Uses


@dataclass(frozen=True)
class AssertCheck:
    condition: Expression
    message: Template | None


@dataclass(frozen=True)
class ScriptCheck:
    command: str


@dataclass(frozen=True)
class QuoteCheck:
    path: QuotePath
    source: Expression
    place: Place


Check = AssertCheck | QuoteCheck | ScriptCheck


@dataclass(frozen=True)
class Hook:
    """A shell command beside a step, run for its effects."""

    name: str
    command: str
    timeout: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Step:
    id: str
    description: str = ""
    place: Place
    action: Action
    after: tuple[str, ...] = ()
    """The steps that must settle before this one starts."""
    sees: tuple[str, ...] = ()
    """The steps whose values this one may read."""
    join: bool = False
    when: Expression | None = None
    for_each: Expression | None = None
    walks: frozenset[str] = frozenset()
    """The steps that `for_each` takes its items from. A script is not sent them again."""
    width: int | None = None
    """How many items run at once, at most."""
    until: Expression | None = None
    max_iterations: int = 1
    input: Contract | None = None
    contract: Contract | None = None
    checks: tuple[Check, ...] = ()
    envelope: Envelope | None = None
    attempts: int = 1
    restarts: int = 0
    """How often the task begins again after a failure of any kind, each time after `pause`."""
    pause: float = 0
    tolerant: bool = False
    timeout: float | None = None
    env: Mapping[str, Template] = field(default_factory=dict)
    cwd: Template | None = None
    queue: str | None = None
    """Which workers perform it, in a run that has workers."""
    setup: Hook | None = None
    """Runs first. Its failure is the step's."""
    follow_up: Hook | None = None
    """Runs at least once after a top-level step's result is stored. Its failure is a warning."""
    work_digest: str
    """Changes with the prompt, the command, or whatever else decides the result."""
    gate_digest: str
    """Changes with the contract and the checks."""

    @property
    def kind(self) -> str:
        return type(self.action).__name__.lower()


@dataclass(frozen=True, kw_only=True)
class Budget:
    calls: int | None = None
    tokens: int | None = None
    usd: Decimal | None = None
    seconds: float | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Workflow:
    name: str
    description: str = ""
    path: Path
    """The file, as the user named it."""
    folder: Path
    """Where scripts run. Absolute."""
    steps: Mapping[str, Step]
    """By id, in the file's order."""
    input: Contract | None = None
    output: Expression | None = None
    """None stands for the last step's value."""
    output_contract: Contract | None = None
    models: tuple[ModelSpec, ...] = ()
    default_model: ModelSpec | None = None
    """In place of the embedded model, when nobody has chosen one."""
    run_folder_variable: str | None = None
    """If set, a run keeps its steps' documents in a lasting folder, which this variable names."""
    budget: Budget = Budget()
    concurrency: int | None = None
    warnings: tuple[LoadWarning, ...] = ()
    """`check` lists these, and a new run prints them once."""
    reads_history: bool = False
    """For a format in which a step reads whatever came before it, and not what it `sees`."""
    isolation: Place | None = None
    """Where the file asks for a container. It runs only if the user allows the host instead."""
    profiles: Path | None = None
    """The folder of named sets of inputs."""
    default_profile: str | None = None

    def every_step(self) -> Iterator[tuple[tuple[Workflow, ...], Step]]:
        """Steps of used workflows too, each with the workflows around it, outermost first."""
        for step in self.steps.values():
            yield (self,), step
            if isinstance(step.action, Uses):
                for around, inner in step.action.workflow.every_step():
                    yield (self, *around), inner


def name_of(step_id: str) -> str:
    """The name under which templates read a step's value."""
    return step_id.replace("-", "_")
