"""The commands that read the journal."""

from typing import Annotated

from typer import Argument, Option

from gatepost.cli import options
from gatepost.cli.output import note, print_json


def runs(
    limit: Annotated[int, Option(metavar="N", min=0, help="How many to list; 0 is all.")] = 50,
    db: options.Db = None,
    json: options.Json = False,
) -> None:
    """List runs, newest first."""
    from gatepost.cli.reports import print_runs
    from gatepost.runs import journal_exists, list_runs, open_journal

    found = []
    if journal_exists(db):
        with open_journal(db) as journal:
            found = list_runs(journal, limit)
    if json:
        print_json({"runs": found})
    elif found:
        print_runs(found)
    else:
        note("no runs yet")


def show(
    run: options.Run,
    step: Annotated[
        str | None, Argument(help="A step's id or a task's path, to see its prompts and replies.")
    ] = None,
    db: options.Db = None,
    json: options.Json = False,
) -> None:
    """Show a run, or one step, with every try, its violations and its cost."""
    from gatepost.cli.reports import print_run, print_task
    from gatepost.runs import (
        exact_value,
        find_task,
        open_journal,
        read_record,
        task_detail,
        tries_of,
    )

    with open_journal(db) as journal:
        found = journal.find_run(run)
        record = read_record(journal, found.id, exact_value)
        if step is not None:
            detail = task_detail(journal, found, find_task(journal, found, step))
            print_json(record | {"task": detail}) if json else print_task(detail)
        elif json:
            print_json(record)
        else:
            print_run(record, tries_of(journal, found))
