"""What a run or a task is doing now, which its row alone does not say."""

from gatepost.journal import Journal, RunRow, RunStatus


def status_of(journal: Journal, run: RunRow) -> RunStatus:
    """A killed owner leaves `running` behind, so that is believed only of a run that is owned."""
    if run.status != "running" or journal.database.is_owned(run.id):
        return run.status
    # The owner may have ended in good order since `run` was read.
    status = journal.find_run(run.id).status
    return "interrupted" if status == "running" else status
