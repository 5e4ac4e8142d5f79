"""The tools that change nothing: the gate, and the journal."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from gatepost.contracts import verdict_data
from gatepost.journal import ROOT, TaskPath, Values, journal_exists, open_journal
from gatepost.reports import find_task, list_runs, read_record, task_detail
from gatepost.workflows import Catalog


@dataclass(frozen=True)
class Sources:
    catalog: Catalog
    db: str | None


class Reading(BaseModel):
    """A subclass's fields are the tool's arguments, and its docstring the description."""

    model_config = ConfigDict(extra="forbid", strict=True)

    @abstractmethod
    def read(self, sources: Sources) -> Mapping[str, Any]: ...


class Validate(Reading):
    """Check a text against a contract. If `ok` is false, `violations` says what to mend."""

    schema_: dict[str, Any] | str = Field(
        alias="schema", description="A JSON Schema, or the path of a schema file in the folder."
    )
    text: str = Field(description="A document, or a reply that holds one.")
    strict: bool = Field(False, description="The text must be exactly one document.")
    root: str | None = Field(None, description="The root element, where an XSD has several.")

    def read(self, sources: Sources) -> Mapping[str, Any]:
        contract = sources.catalog.contract(self.schema_, self.root)
        return verdict_data(contract.check(self.text, strict=self.strict))


class ListRuns(Reading):
    """List runs, newest first, with their status and cost."""

    limit: int = Field(20, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=2**31)

    def read(self, sources: Sources) -> Mapping[str, Any]:
        if not journal_exists(sources.db):
            return {"runs": []}
        with open_journal(sources.db) as journal:
            return {"runs": list_runs(journal, self.limit, self.offset)}


class _OfRun(Reading):
    run_id: str = Field(description="A run's id, a unique prefix, or `last`.")


class GetRun(_OfRun):
    """A run's status, output and error, the state of each step, and what waits for a person."""

    def read(self, sources: Sources) -> Mapping[str, Any]:
        with open_journal(sources.db) as journal:
            return read_record(journal, self.run_id)


class GetNodeDetail(_OfRun):
    """One step or task with every try: its prompt, reply, violations, log and cost."""

    step: str = Field(description="A step's id, or a task's path such as `each[17]/review`.")

    def read(self, sources: Sources) -> Mapping[str, Any]:
        with open_journal(sources.db) as journal:
            run = journal.find_run(self.run_id)
            return task_detail(journal, run, find_task(journal, run, self.step))


class ListArtifacts(_OfRun):
    """The documents that a run accepted, each with the path of the task that made it."""

    step: str | None = Field(None, description="Only those of this step or task.")

    def read(self, sources: Sources) -> Mapping[str, Any]:
        with open_journal(sources.db) as journal:
            run = journal.find_run(self.run_id)
            top = find_task(journal, run, self.step) if self.step else ROOT
            values = Values(journal, run.id)
            artifacts = [
                {"path": r.path, "format": r.format, "value": values.value(r), "xml": r.document}
                for r in journal.tasks(run.id)
                if r.status == "accepted" and r.value and TaskPath.parse(r.path).is_within(top)
            ]
        return {"run_id": run.id, "artifacts": artifacts}


READINGS: dict[str, type[Reading]] = {
    "validate": Validate,
    "list_runs": ListRuns,
    "get_run": GetRun,
    "get_node_detail": GetNodeDetail,
    "list_artifacts": ListArtifacts,
}
