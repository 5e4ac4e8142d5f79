"""The commands that drive a run."""

from gatepost.cli import options
from gatepost.cli.output import Status, reserve_stdout


def run(
    file: options.File = options.WORKFLOW_FILE,
    pairs: options.Pairs = None,
    input_file: options.InputFile = None,
    model: options.Models = None,
    base_url: options.BaseUrl = None,
    concurrency: options.Concurrency = None,
    run_id: options.RunId = None,
    db: options.Db = None,
    json: options.Json = False,
) -> Status:
    """Run a workflow, and print its output."""
    from gatepost.cli.driving import drive_and_report, run_options
    from gatepost.runs import created, open_journal
    from gatepost.workflows import gather_inputs, load_workflow

    reserve_stdout()
    workflow = load_workflow(file)
    inputs = gather_inputs(workflow.input, input_file, pairs or [])
    chosen = run_options(model, base_url, concurrency)
    with open_journal(db, create=True) as journal:
        return drive_and_report(
            created(journal, workflow, inputs, chosen, run_id), chosen, db, json
        )


def resume(
    run: options.Run,
    model: options.Models = None,
    base_url: options.BaseUrl = None,
    concurrency: options.Concurrency = None,
    db: options.Db = None,
    json: options.Json = False,
) -> Status:
    """Go on with a run, under its files as they are now. No finished task runs again."""
    from gatepost.cli.driving import drive_and_report, run_options
    from gatepost.runs import open_journal, taken_over

    reserve_stdout()
    chosen = run_options(model, base_url, concurrency)
    with open_journal(db) as journal:
        owner = taken_over(journal, journal.find_run(run).id, chosen)
        return drive_and_report(owner, chosen, db, json)
