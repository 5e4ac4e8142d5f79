"""What a run was told about models and concurrency, and remembers for later."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from gatepost._errors import UsageError
from gatepost.data.json import dumps, loads
from gatepost.engine.steps.tool_calls import prepare_tools
from gatepost.models import BACKENDS, ModelPool, ModelSpec, default_model, parse_model
from gatepost.workflows import Prompt, Workflow

ModelChoice = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]] | None
DEFAULT_CONCURRENCY = 8


@dataclass(frozen=True)
class RunSettings:
    models: list[Any] = field(default_factory=list)
    base_url: str | None = None
    concurrency: int | None = None
    environment_model: Any = None
    environment_base_url: str | None = None
    allow_host: bool = False
    temporal: str | None = None
    """The address of the Temporal server whose workers perform the tasks."""
    files: dict[str, str] = field(default_factory=dict)
    """Fingerprints, which a worker's own files must match."""
    served: bool = False
    """A server was the last owner, so one goes on with the run when it starts."""

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(**loads(text))

    def to_json(self) -> str:
        return dumps(asdict(self))

    def updated(self, model: ModelChoice, base_url: str | None, concurrency: int | None) -> Self:
        """Whatever is given now, as an argument or a variable, replaces what was."""
        if concurrency is not None and concurrency < 1:
            raise UsageError(f"concurrency must be 1 or more, not {concurrency}")
        chain = [model] if isinstance(model, str | Mapping) else model or []
        in_environment = default_model().to_data() if os.environ.get("GATEPOST_MODEL") else None
        return type(self)(
            [parse_model(each, Path.cwd()).to_data() for each in chain] or self.models,
            base_url or self.base_url,
            concurrency or self.concurrency,
            in_environment or self.environment_model,
            os.environ.get("GATEPOST_BASE_URL") or self.environment_base_url,
        )

    def pool(self, workflow: Workflow | None = None) -> ModelPool:
        """With the workflow's models set up, so that it knows their keys. Connects to nothing."""
        pool = ModelPool(self.base_url or self.environment_base_url)
        for around, spec in self._uses(workflow) if workflow else ():
            model = pool.get(spec)
            budgeted = [each for each in around if each.budget.usd is not None]
            if budgeted and not model.knows_cost:
                raise UsageError(_unknown_price(spec), file=budgeted[-1].path)
        for around, step in workflow.every_step() if workflow else ():
            if isinstance(step.action, Prompt):
                prepare_tools(step, step.action, self.chain(step.action, reversed(around)), pool)
        return pool

    def models_of(self, workflow: Workflow) -> Iterator[ModelSpec]:
        return (spec for _, spec in self._uses(workflow))

    def _uses(self, workflow: Workflow) -> Iterator[tuple[tuple[Workflow, ...], ModelSpec]]:
        for around, step in workflow.every_step():
            if isinstance(step.action, Prompt):
                yield from ((around, spec) for spec in self.chain(step.action, reversed(around)))

    @cached_property
    def _chosen(self) -> tuple[ModelSpec, ...]:
        return tuple(parse_model(model, Path.cwd()) for model in self.models)

    def chain(self, prompt: Prompt, around: Iterable[Workflow]) -> tuple[ModelSpec, ...]:
        """The models for a step, given the workflows around it, innermost first."""
        around = list(around)
        chosen, preferred = self._chosen, prompt.preferred_model
        if preferred:
            chosen = tuple(_completed(spec, preferred) for spec in chosen) or (preferred,)
        for chain in (prompt.models, chosen, *(workflow.models for workflow in around)):
            if chain:
                return chain
        if self.environment_model:
            return (parse_model(self.environment_model, Path.cwd()),)
        defaults = (workflow.default_model for workflow in around)
        return (next(filter(None, defaults), None) or default_model(),)


def _completed(chosen: ModelSpec, preferred: ModelSpec) -> ModelSpec:
    is_bare = chosen.backend == preferred.backend and not chosen.name
    return replace(chosen, name=preferred.name) if is_bare else chosen


def _unknown_price(spec: ModelSpec) -> str:
    remedy = (
        f'give it a `price` in dollars per million tokens, as in {{name: "{spec}", '
        "price: {input: 0.25, output: 2}}, or"
        if "price" in BACKENDS[spec.backend].settings
        else "its backend takes no `price` setting, so"
    )
    return (
        f"the `usd` budget cannot be enforced, since the price of {spec} is unknown; "
        f"{remedy} use a budget of `tokens` or `calls`"
    )
