"""What a caller may set when a run starts or goes on."""

from dataclasses import dataclass, field, replace

from gatepost._errors import UsageError
from gatepost.engine import ModelChoice, Observer, RunSettings, pool_for
from gatepost.models import ModelPool
from gatepost.workers import OFF, files_for_workers
from gatepost.workflows import Workflow


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """What a caller may set when a run starts or goes on."""

    model: ModelChoice = None
    base_url: str | None = None
    concurrency: int | None = None
    allow_host: bool = False
    """Run on this machine what a file means to run in a container."""
    temporal: str | None = None
    served: bool = False
    """A server is the owner, and goes on with the run when it next starts."""
    profile: str | None = None
    """A set of inputs beneath those given. By default, the workflow's own, if it has one."""
    no_profile: bool = False
    one_step: bool = False
    exclusive: bool = False
    """Do not start while a run of the same file is running or waiting."""
    is_evaluation: bool = False
    pool: ModelPool | None = None
    """Models that several runs share. Whoever gives it closes it."""
    observer: Observer = field(default_factory=Observer)

    def settings(self, workflow: Workflow, remembered: RunSettings) -> RunSettings:
        """Raises `UsageError` now for a model that could not be set up later."""
        settings = self.untried_settings(workflow, remembered)
        if self.pool is None:
            pool_for(settings, workflow)
        return settings

    def untried_settings(self, workflow: Workflow, remembered: RunSettings) -> RunSettings:
        settings = remembered.updated(self.model, self.base_url, self.concurrency)
        allow_host = self.allow_host or remembered.allow_host
        settings = replace(
            settings,
            served=self.served,
            allow_host=allow_host,
            is_evaluation=self.is_evaluation or remembered.is_evaluation,
        )
        if not allow_host:
            _refuse_isolation(workflow)
        if (address := self.temporal or remembered.temporal) and address != OFF:
            settings = replace(settings, temporal=address, files=files_for_workers(workflow))
        return settings


def _refuse_isolation(workflow: Workflow) -> None:
    for around, _ in workflow.every_step():
        if place := around[-1].isolation:
            raise UsageError(
                "`container` promises an isolation that Gatepost does not give; "
                "to run this on the host all the same, pass --allow-host",
                file=place.file,
                line=place.line,
            )
