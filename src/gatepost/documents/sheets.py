"""The cells of an XLSX, as data for a batch or as text for a prompt."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from gatepost.data.cells import Cell, cell_text
from gatepost.documents.archives import office_file
from gatepost.documents.reading import Warn

_PADDED = re.compile("0{2,}")


def pages(name: str, content: bytes, warn: Warn) -> Iterator[str]:
    for title, rows in visible_sheets(name, content):
        lines = ("\t".join(" ".join(cell_text(cell).split()) for cell in row) for row in rows)
        text = "\n".join(filter(None, map(str.rstrip, lines)))
        yield text and f"{title}\n{text}"


def visible_sheets(name: str, content: bytes) -> Iterator[tuple[str, Iterator[list[Cell]]]]:
    """Each one's title and rows. A formula gives its saved result, and a date its ISO text."""
    with warnings.catch_warnings(action="ignore"):  # Of styles and extensions that it drops.
        book = openpyxl.load_workbook(office_file(name, content), read_only=True, data_only=True)
    with closing(book):
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # Many programs state them wrongly.
                yield sheet.title, (list(map(_value, row)) for row in sheet.iter_rows())


def _value(cell: Any) -> Cell:
    value = cell.value
    if value is None or isinstance(value, bool):
        return "" if value is None else value
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float):
        # Excel shows 15 digits, and the rest is the noise of binary fractions.
        value = int(value) if value.is_integer() else Decimal(f"{value:.15g}")
    if isinstance(value, int) and _PADDED.fullmatch(cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return value if isinstance(value, int | Decimal) else unescape(str(value))
