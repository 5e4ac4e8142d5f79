"""The file of results: whole or not at all, and with no text that a spreadsheet would run."""

import csv
import os
from collections.abc import Callable
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

from gatepost._errors import UsageError
from gatepost.batches.sheet import Layout
from gatepost.data.json import dumps
from gatepost.data.text import ESCAPE_SURROGATES, writing_whole
from gatepost.system.extras import require_extra

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def require_writable(path: Path) -> None:
    """Before any work. Raises `UsageError`."""
    if path.suffix.lower() not in (".csv", ".xlsx", ".jsonl"):
        raise UsageError("name a .csv, .xlsx or .jsonl file for the results", file=path)
    if path.suffix.lower() == ".xlsx":
        require_extra("documents", "writing XLSX")
    if not (folder := path.resolve().parent).is_dir():
        raise UsageError("its folder does not exist", file=path)
    if path.is_dir():
        raise UsageError("this is a folder; name a file for the results", file=path)
    is_read_only = path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222)
    if is_read_only or not os.access(folder, os.W_OK):
        raise UsageError("this is read-only; allow writing, or name another file", file=path)
    for lock in (f"~${path.name}", f".~lock.{path.name}#"):
        if os.path.exists(folder / lock):  # noqa: PTH110 (never raises on a long name)
            message = f"a spreadsheet program has this open; close it, or else delete {lock}"
            raise UsageError(message, file=path)


def write_results(path: Path, layout: Layout, warn: Callable[[str], None]) -> None:
    require_writable(path)
    with writing_whole(path) as unfinished:
        if path.suffix.lower() == ".xlsx":
            from gatepost.batches.workbook import write_workbook

            write_workbook(unfinished, layout, warn)
            return
        sheet, is_csv = layout.main(), path.suffix.lower() == ".csv"
        # Without the BOM, Excel reads a CSV in the system's own code page.
        encoding = "utf-8-sig" if is_csv else "utf-8"
        with unfinished.open("w", encoding=encoding, errors=ESCAPE_SURROGATES, newline="") as file:
            if is_csv:
                rows = chain([sheet.formats], (record.values() for record in sheet.records()))
                csv.writer(file).writerows(map(_csv_cell, row) for row in rows)
            else:
                file.writelines(f"{dumps(record)}\n" for record in sheet.records())


def _csv_cell(value: Any) -> str:
    if isinstance(value, str):
        is_formula = value.startswith(_FORMULA_STARTS) or value.lstrip().startswith("=")
        return f"'{value}" if is_formula else value
    if isinstance(value, Decimal):
        return format(value, "f")
    return "" if value is None else dumps(value)
