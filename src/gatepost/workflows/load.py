"""A workflow file becomes one frozen `Workflow`."""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

from gatepost._errors import UsageError, WorkflowError, all_of
from gatepost.workflows.check import check_workflow
from gatepost.workflows.graph import check_graph
from gatepost.workflows.keys import read_keys
from gatepost.workflows.laisi import load_laisi
from gatepost.workflows.model import Budget, LoadWarning, Step, Workflow
from gatepost.workflows.ripline import load_pipeline
from gatepost.workflows.source import Source
from gatepost.workflows.steps import StepCompiler

_OTHER_FORMATS: list[Callable[[Path], Workflow | None]] = [load_pipeline, load_laisi]
"""Each gives None for a path that is not in its format, and recognises its own `Workflow.path`."""


def load_workflow(path: Path) -> Workflow:
    """A workflow that has passed the static check. Raises `UsageError`."""
    workflow = load_unchecked(path)
    findings = check_workflow(workflow).findings
    errors = [f for f in findings if f.severity == "error"]
    if errors:
        raise all_of(
            [WorkflowError(e.message, file=e.place.file, line=e.place.line) for e in errors]
        )
    surprises = (LoadWarning(f.place, f.message) for f in findings if f.is_surprise)
    return replace(workflow, warnings=tuple(surprises))


def load_unchecked(path: Path) -> Workflow:
    """`path` is a file or a folder, in any format. Raises `UsageError`."""
    for load_if_recognised in _OTHER_FORMATS:
        if workflow := load_if_recognised(path):
            return workflow
    return _Loader().load(path / "workflow.yml" if path.is_dir() else path)


class _Loader:
    def __init__(self) -> None:
        self._loading: dict[Path, str] = {}
        self._loaded: dict[Path, Workflow] = {}

    def load(self, path: Path) -> Workflow:
        real = path.resolve()
        if real in self._loading:
            chain = " -> ".join([*self._loading.values(), path.name])
            raise UsageError(f"recursion in `uses`: {chain}; use `until` to repeat work")
        if real not in self._loaded:
            self._loading[real] = path.name
            try:
                self._loaded[real] = self._compile(Source(path))
            finally:
                del self._loading[real]
        return self._loaded[real]

    def _compile(self, source: Source) -> Workflow:
        keys = read_keys(source)
        check_graph(source, keys.steps)
        steps: dict[str, Step] = {}
        for index, step in enumerate(keys.steps):
            compiler = StepCompiler(
                source, keys, index, lambda f: self.load(source.path.parent / f)
            )
            with source.reporting():
                steps[step.id] = compiler.compile()
        budget, output = keys.budget, keys.output
        with source.reporting():
            workflow = Workflow(
                name=keys.workflow,
                description=keys.description,
                path=source.path,
                folder=source.folder,
                steps=steps,
                input=source.contract(("input",), keys.input),
                output=source.expression(("output", "from"), output.from_),
                output_contract=source.contract(("output", "schema"), output.schema_, output.root),
                models=source.models(("model",), keys.model),
                budget=Budget(
                    calls=budget.calls,
                    tokens=budget.tokens,
                    usd=None if budget.usd is None else Decimal(repr(budget.usd)),
                    seconds=budget.seconds,
                ),
                concurrency=keys.concurrency,
                warnings=tuple(source.warnings),
            )
        source.raise_faults()
        return workflow
