"""The folder of notes, and its record of the entries that it has taken in."""

from pathlib import Path

# Kept apart from the notes, so that one which is renamed or deleted does not come back.
LEDGER = ".seen"


def notes_folder(inputs: dict) -> Path:
    return Path(inputs.get("notes", "notes")).expanduser().resolve()


def seen_ids(folder: Path) -> set[str]:
    ledger = folder / LEDGER
    return set(ledger.read_text(encoding="utf-8-sig").split()) if ledger.exists() else set()
