"""Driving a run from a terminal: progress, signals, and the closing report."""

import asyncio
import os
import shlex
import signal
import sys
import time
from contextlib import AbstractAsyncContextManager

from gatepost._errors import JournalError
from gatepost.cli.answering import ask_in_person
from gatepost.cli.output import Status, cost, note, print_json, print_result
from gatepost.cli.progress import Progress
from gatepost.cli.reports import readable
from gatepost.engine import RunContext, find_step
from gatepost.journal import TaskPath, exact_value, is_shared
from gatepost.reports import RunRecord, read_record
from gatepost.runs import RunOptions, drive, taken_over_in_turn
from gatepost.workflows import Human, Workflow

_EXIT = {"succeeded": Status.DONE, "failed": Status.FAILED, "waiting": Status.WAITING}


def run_options(
    model: list[str] | None = None,
    base_url: str | None = None,
    concurrency: int | None = None,
    allow_host: bool = False,
    temporal: str | None = None,
) -> RunOptions:
    if sys.stderr.isatty():
        from gatepost.cli.live import LiveProgress

        progress: Progress = LiveProgress()
    else:
        progress = Progress()
    return RunOptions(
        model=model,
        base_url=base_url,
        concurrency=concurrency,
        allow_host=allow_host,
        temporal=temporal,
        observer=progress,
    )


def drive_and_report(
    owner: AbstractAsyncContextManager[RunContext],
    options: RunOptions,
    db: str | None,
    json: bool,
    one_step: bool = False,
) -> Status:
    began = time.monotonic()
    context, record, status = asyncio.run(_drive(owner, options, one_step))
    journal = context.journal
    at_a_terminal = not (json or one_step) and os.isatty(0) and sys.stderr.isatty()
    while (
        record.status == "waiting"
        and record.waiting
        and at_a_terminal
        and ask_in_person(journal, record)
    ):
        options = run_options()
        owner = taken_over_in_turn(journal, record.run_id, options)
        context, record, status = asyncio.run(_drive(owner, options))
    is_paused = record.status == "interrupted" and status == Status.DONE
    ending = "paused" if is_paused else record.status
    spent = f"; {cost(**record.usage)}" if record.usage.calls else ""
    note(f"run {record.run_id} {ending} after {time.monotonic() - began:.1f} s{spent}")
    _tell_what_is_next(record, context.workflow, db)
    if json:
        print_json(record)
    elif record.status == "succeeded" and record.output is not None:
        print_result(readable(record.output))
    return status


def _tell_what_is_next(record: RunRecord, workflow: Workflow, db: str | None) -> None:
    # A server's URL may hold a password.
    place = f" --db {'URL' if is_shared(db) else shlex.quote(db)}" if db else ""
    run = shlex.quote(record.run_id) + place
    if record.error:
        note(f"error: {record.error}")
    for waiting in record.waiting:
        note(f"{waiting['path']} asks: {waiting['question']}")
    if record.status == "waiting" and not record.waiting:
        note("it has been answered meanwhile, and the answering process goes on with it")
    elif record.status == "waiting":
        task = record.waiting[0]["path"]
        step = find_step(workflow, TaskPath.parse(task))
        is_approval = step and isinstance(step.action, Human) and step.action.approval
        answer = "--approve" if is_approval else "FILE"
        note(f"to answer: gatepost answer {run} {shlex.quote(task)} {answer}")
        note(f"to refuse: gatepost answer {run} {shlex.quote(task)} --reject")
    elif record.status != "succeeded":
        note(f"to look: gatepost show {run}\nto go on: gatepost resume {run}")


async def _drive(
    owner: AbstractAsyncContextManager[RunContext], options: RunOptions, one_step: bool = False
) -> tuple[RunContext, RunRecord, Status]:
    task = asyncio.current_task()
    assert task
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    trouble, exits = None, _EXIT
    try:
        async with owner as context:
            try:
                await drive(context, options.observer, one_step=one_step)
                exits = _EXIT | {"interrupted": Status.DONE}  # By `--step`, and not by a signal.
            except asyncio.CancelledError:
                pass  # The record says that the run was interrupted.
            except JournalError as error:
                trouble = str(error)
            # Read while the run is still ours, and no next owner has changed it.
            record = read_record(context.journal, context.run.id, exact_value)
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
    if trouble:
        record.update(status="interrupted", error=trouble)
        return context, record, Status.BAD_CALL
    return context, record, exits.get(record.status, Status.INTERRUPTED)
