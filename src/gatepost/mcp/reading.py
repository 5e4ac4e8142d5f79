"""The tools that change nothing: the gate, and the journal."""

from typing import Any

import anyio
from mcp.server.session import ServerSession
from pydantic import Field

from gatepost.contracts import verdict_data
from gatepost.journal import ROOT, TaskPath, Values, journal_exists, open_journal
from gatepost.mcp.progress import report_progress
from gatepost.mcp.served import Served
from gatepost.mcp.tool import Data, RunTool, Tool
from gatepost.reports import find_task, list_runs, read_record, task_detail


class Validate(Tool):
    """Check a text against a contract. If `ok` is false, `violations` says what to mend."""

    schema_: dict[str, Any] | str = Field(
        alias="schema", description="A JSON Schema, or the path of a schema file in the folder."
    )
    text: str = Field(description="A document, or a reply that holds one.")
    strict: bool = Field(False, description="The text must be exactly one document.")
    root: str | None = Field(None, description="The root element, where an XSD has several.")

    async def call(self, served: Served, session: ServerSession) -> Data:
        contract = served.catalog.contract(self.schema_, self.root)
        return verdict_data(contract.check(self.text, strict=self.strict))


class ListRuns(Tool):
    """List runs, newest first, with their status and cost."""

    limit: int = Field(20, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=2**31)

    async def call(self, served: Served, session: ServerSession) -> Data:
        if not journal_exists(served.db):
            return {"runs": []}
        with open_journal(served.db) as journal:
            return {"runs": list_runs(journal, self.limit, self.offset)}


class GetRun(RunTool):
    """A run's status, output and error, the state of each step, and what waits for a person."""

    wait: float = Field(
        0, ge=0, le=86_400, description="Seconds to wait for a running run to stop. Try 50."
    )

    async def call(self, served: Served, session: ServerSession) -> Data:
        with open_journal(served.db) as journal:
            run_id = journal.find_run(self.run_id).id
            if self.wait:
                with anyio.move_on_after(self.wait):
                    await report_progress(session, journal, run_id)
            return read_record(journal, run_id)


class GetNodeDetail(RunTool):
    """One step or task with every try: its prompt, reply, violations, log and cost."""

    step: str = Field(description="A step's id, or a task's path such as `each[17]/review`.")

    async def call(self, served: Served, session: ServerSession) -> Data:
        with open_journal(served.db) as journal:
            run = journal.find_run(self.run_id)
            return task_detail(journal, run, find_task(journal, run, self.step))


class ListArtifacts(RunTool):
    """The documents that a run accepted, each with the path of the task that made it."""

    step: str | None = Field(None, description="Only those of this step or task.")

    async def call(self, served: Served, session: ServerSession) -> Data:
        with open_journal(served.db) as journal:
            run = journal.find_run(self.run_id)
            top = find_task(journal, run, self.step) if self.step else ROOT
            values = Values(journal, run.id)
            artifacts = [
                {"path": r.path, "format": r.format, "value": values.value(r), "xml": r.document}
                for r in journal.tasks(run.id)
                if r.status == "accepted" and r.value and TaskPath.parse(r.path).is_within(top)
            ]
        return {"run_id": run.id, "artifacts": artifacts}


READINGS: dict[str, type[Tool]] = {
    "validate": Validate,
    "list_runs": ListRuns,
    "get_run": GetRun,
    "get_node_detail": GetNodeDetail,
    "list_artifacts": ListArtifacts,
}
