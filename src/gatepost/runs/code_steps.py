"""Performing the steps that call no model: `script`, `python` and `value`."""

import asyncio
import inspect
import traceback
from contextlib import nullcontext
from typing import Any

from gatepost._json import dumps
from gatepost._threads import in_daemon_thread
from gatepost.contracts import Verdict
from gatepost.runs.failures import TaskError, listing
from gatepost.runs.gate import Gate, Result
from gatepost.runs.rows import TryRow
from gatepost.runs.scripts import describe_failure, run_aside, run_script
from gatepost.runs.sight import Sight
from gatepost.runs.tries import TryLog
from gatepost.workflows import EvaluationError, Python, Script, Value, describe_exception

_NO_FILE = Verdict(None, "null")


async def run_code(
    action: Script | Python | Value, sight: Sight, gate: Gate, log: TryLog
) -> Result:
    """Raises the last attempt's `TaskError`."""
    for attempt in range(1, sight.step.attempts + 1):
        row = log.begin(attempt)
        try:
            verdict = await _attempt(action, sight, gate, row)
            if verdict.text and log.redact(verdict.text) != verdict.text:
                raise TaskError("its output holds an API key, which the journal must not store")
        except TaskError as error:
            row.error, failure = str(error), error
            log.end(row, "error")
            continue
        log.end(row, "accepted" if verdict.ok else "rejected", verdict)
        if verdict.ok:
            return Result("json", "null") if verdict is _NO_FILE else gate.result(verdict)
        failure = TaskError(listing("its output was rejected", verdict.violations))
    raise failure


async def _attempt(
    action: Script | Python | Value, sight: Sight, gate: Gate, row: TryRow
) -> Verdict:
    if isinstance(action, Script) and action.leaves_file:
        return await _file_left_by(action, sight, gate, row)
    if isinstance(action, Script) and action.report:
        return await gate.check_data(await _reported(action, sight, row))
    if isinstance(action, Script):
        return await gate.check_text(await _stdout(action, sight, row), strict=True)
    if isinstance(action, Python):
        data = await _call(action, sight, row)
    else:
        data = action.value.evaluate(sight.names)
    verdict = await gate.check_data(data)
    if not verdict.ok:
        row.reply = _shown(data)
    return verdict


async def _file_left_by(script: Script, sight: Sight, gate: Gate, row: TryRow) -> Verdict:
    folder, step = sight.shared.run_folder, sight.step
    assert folder
    await run_aside(script.command, sight, row)
    row.reply = folder.read(step.id)
    if row.reply is not None:
        return await gate.check_text(row.reply, strict=True)
    if step.contract:
        raise TaskError(f"the step has a schema, but its script wrote no {folder.file(step.id)}")
    return _NO_FILE


async def _stdout(script: Script, sight: Sight, row: TryRow) -> str:
    finished = await run_script(script.command, sight, row.run_id, sight.stdin())
    row.log = finished.log or None
    row.reply = finished.stdout.decode(errors="backslashreplace")
    if failure := describe_failure(finished):
        raise TaskError(failure)
    try:
        text = finished.stdout.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise TaskError(f"the script's output is not UTF-8 text, at byte {error.start}") from None
    return text.removesuffix("\r\n" if text.endswith("\r\n") else "\n")


async def _reported(script: Script, sight: Sight, row: TryRow) -> Any:
    assert script.report
    finished = await run_script(script.command, sight, row.run_id, b"")
    row.log = finished.log or None
    row.reply = finished.stdout.decode(errors="replace")
    if finished.stopped:
        raise TaskError(describe_failure(finished))
    try:
        return script.report(finished.status, row.reply)
    except EvaluationError as error:
        raise TaskError(str(error)) from None


async def _call(python: Python, sight: Sight, row: TryRow) -> Any:
    argument, timeout = sight.argument(), sight.step.timeout

    def failure(error: BaseException) -> TaskError:
        assert error.__traceback__ is not None
        users_frames = error.__traceback__.tb_next
        row.log = "".join(traceback.format_exception(type(error), error, users_frames))
        return TaskError(describe_exception(error))

    def call() -> Any:
        try:
            return python.function(argument)
        except BaseException as error:
            raise failure(error) from None

    try:
        async with nullcontext() if timeout is None else asyncio.timeout(timeout):
            result = await in_daemon_thread(call)
            try:
                return await result if inspect.isawaitable(result) else result
            except (Exception, SystemExit, asyncio.CancelledError) as error:
                # A function can raise CancelledError without our having been cancelled.
                if (task := asyncio.current_task()) and task.cancelling():
                    raise asyncio.CancelledError from None
                raise failure(error) from None
    except TimeoutError:
        raise TaskError(f"the function timed out after {timeout:g} s; raise `timeout`") from None


def _shown(data: Any) -> str | None:
    try:
        return dumps(data)
    except (TypeError, ValueError, RecursionError):
        return None
