"""The MCP server: which tools there are, and what a call to one gives."""

import asyncio
import json
import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib import metadata
from inspect import getdoc
from pathlib import Path
from typing import Any, TextIO

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.context import ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.stdio import stdio_server
from pydantic import ValidationError

from gatepost._errors import GatepostError, NotFoundError, UsageError, did_you_mean
from gatepost.data.json import dumps
from gatepost.engine import RunSettings
from gatepost.journal import open_journal
from gatepost.mcp.portable import has_old_draft, portable_input
from gatepost.mcp.progress import Progress
from gatepost.mcp.reading import READINGS, Sources
from gatepost.mcp.schemas import WRAPPER, input_schema, output_schema
from gatepost.reports import RunRecord
from gatepost.runs import RunOptions, own_new_run, run_to_end
from gatepost.workflows import Catalog, Workflow, load_workflow

_LONGEST_NAME = 64


def serve(
    folder: Path, wire: TextIO, *, read_only: bool, options: RunOptions, db: str | None
) -> None:
    """Read stdin and answer on `wire`, until the client leaves."""
    RunSettings().updated(
        options.model, options.base_url, options.concurrency
    )  # Fails on a bad one.
    tools = _Tools(Sources(Catalog(folder), db), None if read_only else options)
    server: Server[Any] = Server(
        "gatepost",
        version=metadata.version("gatepost"),
        on_list_tools=tools.offer,
        on_call_tool=tools.call,
    )

    async def run() -> None:
        async with stdio_server(stdout=anyio.wrap_file(wire)) as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())
        await asyncio.gather(*tools.runs, return_exceptions=True)

    asyncio.run(run())


class _Tools:
    def __init__(self, sources: Sources, options: RunOptions | None) -> None:
        """Without `options`, no workflow is a tool."""
        self._sources = sources
        self._options = options
        self.runs: set[asyncio.Task[RunRecord]] = set()

    async def offer(self, context: object, params: object) -> types.ListToolsResult:
        readings = [
            types.Tool(
                name=name,
                description=getdoc(reading),
                input_schema=reading.model_json_schema(),
                annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=False),
            )
            for name, reading in READINGS.items()
        ]
        return types.ListToolsResult(tools=[*self._workflow_tools(), *readings])

    async def call(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        name, arguments = params.name, params.arguments or {}
        try:
            if name in READINGS:
                return _result(READINGS[name].model_validate(arguments).read(self._sources))
            return await self._call_workflow(name, arguments, context.session)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, f['loc']))}: {f['msg']}" for f in error.errors())
            return _error("\n  ".join(["the arguments were rejected:", *faults]))
        except GatepostError as error:
            return _error(str(error))

    def _files(self) -> dict[str, Path]:
        """By tool name. Models' APIs take fewer characters in one than MCP does."""
        files: dict[str, Path] = {}
        for entry in self._sources.catalog.entries() if self._options else ():
            name = stem = re.sub(r"[^A-Za-z0-9_-]", "_", entry.name)[:_LONGEST_NAME]
            number = 1
            while name in files or name in READINGS:
                number += 1
                name = f"{stem[: _LONGEST_NAME - 4]}_{number}"
            files[name] = entry.path
        return files

    def _workflow_tools(self) -> Iterator[types.Tool]:
        for name, path in self._files().items():
            try:
                workflow = load_workflow(path)
            except UsageError as error:
                logging.getLogger("gatepost").warning("%s is not offered: %s", name, error)
                continue
            output = output_schema(workflow)
            if output and has_old_draft(output.data):
                output = None  # Clients check outputs, and refuse a dialect that they lack.
            yield types.Tool(
                name=name,
                description=workflow.description or f"Run the workflow {workflow.name}.",
                input_schema=_plain(portable_input(input_schema(workflow).data)),
                output_schema=_plain(output.data) if output else None,
            )

    async def _call_workflow(
        self, name: str, arguments: dict[str, Any], session: ServerSession
    ) -> types.CallToolResult:
        files = self._files()
        if self._options is None or name not in files:
            hint = did_you_mean(name, [*files, *READINGS])
            reason = "" if self._options else "; this server is read-only, and runs no workflow"
            raise NotFoundError(f'no tool "{name}"{hint or reason}')
        workflow = load_workflow(files[name])
        is_wrapped = input_schema(workflow).is_wrapped
        if is_wrapped and arguments.keys() != {WRAPPER}:
            raise UsageError(f"give the input as `{WRAPPER}`, and no other argument")
        inputs = arguments[WRAPPER] if is_wrapped else arguments
        progress = Progress()
        reporting = asyncio.create_task(progress.report(session))
        options = replace(self._options, observer=progress)
        run = asyncio.create_task(self._run(workflow, inputs, options))
        self.runs.add(run)
        run.add_done_callback(self.runs.discard)
        try:
            # The SDK cancels again and again, which would cut short the run's clean-up.
            return _outcome(workflow, await asyncio.shield(run))
        finally:
            reporting.cancel()
            run.cancel()

    async def _run(self, workflow: Workflow, inputs: Any, options: RunOptions) -> RunRecord:
        with open_journal(self._sources.db, create=True) as journal:
            return await run_to_end(own_new_run(journal, workflow, inputs, options))


def _outcome(workflow: Workflow, record: RunRecord) -> types.CallToolResult:
    meta = {"gatepost/run_id": record.run_id, "gatepost/status": record.status}
    if record.status != "succeeded":
        return _error(_why_no_output(record), meta)
    schema, output = output_schema(workflow), record.output
    is_wrapped = schema.is_wrapped if schema else not isinstance(output, dict)
    return _result({WRAPPER: output} if is_wrapped else output, meta)


def _why_no_output(record: RunRecord) -> str:
    run = record.run_id
    if record.status == "waiting":
        questions = [f"  {each['path']}: {each['question']}" for each in record.waiting]
        advice = (
            f"Have them answer with `gatepost answer {run} STEP`; get_run then gives the output. "
            "Calling this tool again would start another run."
        )
        return "\n".join([f"run {run} is waiting for a person:", *questions, advice])
    ending = f"failed: {record.error}" if record.status == "failed" else f"was {record.status}"
    return (
        f"run {run} {ending}\nget_node_detail shows a step's tries, "
        f"and `gatepost resume {run}` goes on without repeating what finished."
    )


def _result(data: Mapping[str, Any], meta: dict[str, Any] | None = None) -> types.CallToolResult:
    text = types.TextContent(type="text", text=dumps(data))
    return types.CallToolResult(content=[text], structured_content=_plain(data), _meta=meta)


def _error(message: str, meta: dict[str, Any] | None = None) -> types.CallToolResult:
    text = types.TextContent(type="text", text=message)
    return types.CallToolResult(content=[text], is_error=True, _meta=meta)


def _plain(data: Any) -> Any:
    """With floats, since the SDK would send a `Decimal` as a string."""
    return json.loads(dumps(data))
