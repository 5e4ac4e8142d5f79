"""A run's documents, as files."""

from itertools import chain
from pathlib import Path

from gatepost._errors import UsageError
from gatepost.journal import Journal, Values, save_document


def export_run(journal: Journal, run_id: str, folder: Path) -> int:
    """`each[17]/review` goes to each/17/review.xml or .json. Returns the number of files."""
    if folder.exists() and any(folder.iterdir()):
        raise UsageError("this folder is not empty; export to a new one", file=folder)
    folder.mkdir(parents=True, exist_ok=True)
    values = Values(journal, run_id)
    root = values.row("")
    assert root
    (folder / "inputs.json").write_text(f"{root.given}\n", encoding="utf-8")
    count = 1
    for row in chain([root], journal.tasks(run_id)):
        if row.role != "items":
            for document in values.documents(row):
                name = row.path.replace("[", "/").replace("]", "") or "output"
                save_document(folder / name, document)
                count += 1
    return count
