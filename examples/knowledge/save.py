"""Write a note for each entry, and link it from a note for each of its concepts.

Nothing is ever rewritten: an entry's note is created once, and a concept's note is only added
to. An entry joins the ledger last, so a run that is killed halfway is finished by the next.
"""

import fcntl
import json
import re
import sys
import unicodedata
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from vault import LEDGER, notes_folder, seen_ids

NAME_BYTES = 120
NOT_IN_NAMES = re.compile(r'[\\/:*?"<>|#^\[\]%`$\x00-\x1f\x7f]')
WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)
MARKUP = re.compile(r"[\\`*_\[\]<>#|$%~=]")


def main() -> None:
    given = json.load(sys.stdin.buffer)
    folder, fetched = notes_folder(given["inputs"]), given["fetch"]
    pairs = zip(fetched["entries"], given["concepts"], strict=True)
    extracted = [(entry, note) for entry, note in pairs if note]
    try:
        added = save_all(folder, extracted)
    except OSError as error:
        sys.exit(f"the notes cannot be written in {folder}: {error}")
    failures = [
        f"{error['item']['title']}: {error['message']}"
        for error in given.get("errors", {}).get("concepts", [])
    ]
    report = {"folder": str(folder), "added": added, "postponed": fetched["postponed"]}
    json.dump({**report, "problems": fetched["problems"] + failures}, sys.stdout)


def save_all(folder: Path, extracted: list[tuple[dict, dict]]) -> list[str]:
    entries, concepts = Shelf(folder / "entries"), Shelf(folder / "concepts")
    added = []
    with (folder / LEDGER).open("a", encoding="utf-8", buffering=1) as ledger:
        fcntl.flock(ledger, fcntl.LOCK_EX)  # Two runs may overlap.
        seen = seen_ids(folder)
        for entry, note in extracted:
            if entry["id"] not in seen:
                added.append(save(entry, note, entries, concepts).relative_to(folder).as_posix())
                ledger.write(f"{entry['id']}\n")
    return added


class Shelf:
    """A folder of notes. Names that differ only in case are one note, as they are to Obsidian."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder

    @cached_property
    def _paths(self) -> dict[str, Path]:
        return {fold(path.stem): path for path in self._folder.rglob("*.md")}

    def path(self, name: str) -> Path:
        return self._paths.setdefault(fold(name), self._folder / f"{name}.md")


def save(entry: dict, note: dict, entries: Shelf, concepts: Shelf) -> Path:
    # The date keeps an entry's name apart from a concept's, so links need no folder.
    name = file_name(f"{entry['date'] or 'Undated'} {entry['title']}")
    path = entries.path(name)
    if path.exists() and entry["id"].encode() not in path.read_bytes():
        path = entries.path(f"{name} {entry['id']}")
    linked: dict[Path, dict] = {}
    for concept in note["concept"]:
        linked.setdefault(concepts.path(file_name(concept["name"])), concept)
    if not path.exists():
        draft = path.with_name(".draft")
        draft.write_text(entry_note(entry, note["summary"], linked), encoding="utf-8")
        draft.replace(path)
    for concept_path, concept in linked.items():
        add_mention(concept_path, concept, f"[[{path.stem}]]")
    return path


def entry_note(entry: dict, summary: str, linked: dict[Path, dict]) -> str:
    keys = [key for key in ("id", "feed", "date", "url") if entry[key]]
    properties = [f"{key}: {json.dumps(entry[key], ensure_ascii=False)}" for key in keys]
    lines = ["---", *properties, "---", "", f"# {escape(entry['title'])}", "", escape(summary), ""]
    if entry["url"]:
        lines += [f"[Read the original]({quote(entry['url'], safe=':/?#@&=+,;%')})", ""]
    lines += ["## Concepts", ""]
    for path, concept in linked.items():
        lines.append(f"- [[{path.stem}]]: {escape(concept['definition'])}")
        lines.append(f"  > {escape(concept['evidence'])}")
    return "\n".join(lines) + "\n"


def add_mention(path: Path, concept: dict, link: str) -> None:
    existing = path.read_bytes() if path.exists() else b""
    if link.encode() in existing:
        return
    if existing:
        lead = "" if existing.endswith(b"\n") else "\n"
    else:
        lead = f"# {escape(concept['name'])}\n\n## Mentions\n\n"
    with path.open("a", encoding="utf-8") as note:
        note.write(f"{lead}- {link}: {escape(concept['definition'])}\n")


def file_name(title: str) -> str:
    """A name that every file system takes, and that a wiki link can hold."""
    words = NOT_IN_NAMES.sub(" ", unicodedata.normalize("NFC", title).replace("#", "♯")).split()
    name = " ".join(words).encode()[:NAME_BYTES].decode(errors="ignore").strip(". ")
    return f"_{name}" if WINDOWS_DEVICE.match(name) else name or "Untitled"


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def escape(text: str) -> str:
    """A feed's or a model's words as one line in which nothing is a link, a tag or HTML."""
    return MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


if __name__ == "__main__":
    main()
