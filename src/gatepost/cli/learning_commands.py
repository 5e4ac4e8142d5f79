"""The commands by which people correct a model, and a model learns from them."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gatepost._errors import InputError, UsageError
from gatepost.cli import options
from gatepost.cli.output import (
    Status,
    counted,
    note,
    print_json,
    print_result,
    print_table,
    reserve_stdout,
)
from gatepost.data.text import read_stream, read_text, write_whole

if TYPE_CHECKING:
    from gatepost.learning import Learnt

Step = Annotated[str | None, Option(metavar="ID", help="The model step, if there are several.")]


def review(
    run: options.Run,
    step: Annotated[str, Argument(metavar="STEP", help="A model step's id or a task's path.")],
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="The right value. By default, stdin.")
    ] = None,
    confirm: Annotated[bool, Option("--confirm", help="The model's value is right.")] = False,
    db: options.Db = None,
    json: options.Json = False,
) -> Status:
    """Record the right value for a finished model task. The run stays as it is."""
    from gatepost.journal import open_journal
    from gatepost.runs import review_task

    if confirm and file:
        raise UsageError("give either FILE or --confirm")
    reserve_stdout()
    text = None
    if not confirm:
        is_named = file and str(file) != "-"
        text = read_text(file) if file and is_named else read_stream(sys.stdin.buffer, "stdin")
        if not (text := text.removesuffix("\n")).strip():
            raise UsageError("the value is empty; give it in FILE or on stdin, or pass --confirm")
    with open_journal(db) as journal:
        try:
            made = review_task(journal, journal.find_run(run), step, text)
        except InputError as error:
            note(f"error: {error}")
            if json:
                faults = [vars(violation) for violation in error.violations]
                print_json({"ok": False, "error": str(error), "violations": faults})
            return Status.FAILED
    note(f"{made['path']} of run {made['run_id']}: {made['verdict']}")
    if json:
        print_json({"ok": True, **made})
    return Status.DONE


def reviews(
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="Only those of this workflow.")
    ] = None,
    step: Annotated[str | None, Option(metavar="ID", help="Only those of this step.")] = None,
    out: Annotated[Path | None, Option(metavar="JSONL", help="Write them there, as cases.")] = None,
    db: options.Db = None,
    json: options.Json = False,
) -> None:
    """List what people have confirmed and corrected."""
    from gatepost.journal import journal_exists, open_journal
    from gatepost.runs import list_reviews, reviews_as_cases, reviews_of
    from gatepost.workflows import load_unchecked

    reserve_stdout()
    rows, workflow = [], load_unchecked(file) if file else None
    if journal_exists(db):
        with open_journal(db) as journal:
            rows = reviews_of(journal, workflow, step)
    if out:
        if not rows:
            raise UsageError("there are no reviews to write; `gatepost review` makes them")
        write_whole(out, reviews_as_cases(rows))
        note(f"wrote {counted(len(rows), 'case')} to {out}")
    if json:
        print_json({"reviews": list_reviews(rows)})
    elif not rows:
        note("no reviews yet")
    elif not out:
        lines = (
            [row.run_id, row.workflow, row.path, row.verdict, row.author or ""] for row in rows
        )
        print_table([["RUN", "WORKFLOW", "TASK", "VERDICT", "BY"], *lines])


def learn(
    file: options.File = options.WORKFLOW_FILE,
    *,
    cases: Annotated[
        Path | None, Option(metavar="JSONL", help="Learn from a file of cases.")
    ] = None,
    reviews: Annotated[bool, Option("--reviews", help="Learn from the reviews.")] = False,
    runs: Annotated[bool, Option("--runs", help="Learn from other models' answers.")] = False,
    step: Step = None,
    base: Annotated[
        str | None, Option(metavar="MODEL", help="A hub id or a folder. By default, SmolLM2-135M.")
    ] = None,
    epochs: Annotated[
        int | None, Option(metavar="N", min=1, help="Passes over the cases. By default, 2 to 10.")
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where to put the model.")],
    db: options.Db = None,
    json: options.Json = False,
) -> None:
    """Fine-tune a small model for one step. Run it again to go on after an interruption."""
    from gatepost import learning
    from gatepost.engine import reviewed_cases
    from gatepost.journal import open_journal
    from gatepost.workflows import load_unchecked

    if (cases is not None) + reviews + runs != 1:
        raise UsageError("give one of --cases, --reviews and --runs")
    reserve_stdout()
    workflow = load_unchecked(file)
    chosen = learning.step_to_learn(workflow, step)
    if cases:
        found = learning.cases_in_file(cases, chosen)
    else:
        with open_journal(db) as journal:
            gather = reviewed_cases if reviews else learning.cases_in_runs
            found = gather(journal, workflow, chosen, lambda text: note(f"warning: {text}"))
    learnt = learning.learn(workflow, chosen, found, out, base=base, epochs=epochs, say=note)
    print_json(learnt) if json else _print_learnt(learnt, out)


def _print_learnt(learnt: "Learnt", out: Path) -> None:
    aside, after = learnt["aside"], learnt["after"]
    scores = {"before": learnt["before"], "after": after}
    lines = (
        [name, f"{s['exact']} of {aside}", f"{s['field_f1']:.3f}"] for name, s in scores.items()
    )
    print_table([["", "WHOLLY RIGHT", "FIELD F1"], *lines])
    print_result(f"\nmodel: local:{out}")
    if after["min_confidence"] is None:
        print_result(
            "min_confidence: none to suggest, since even the surest answers were often wrong"
        )
    else:
        print_result(f"min_confidence: {after['min_confidence']:g}")
        note(
            f"that passes {after['coverage']:.0%} of these {aside} cases, 95% of them wholly right"
        )
