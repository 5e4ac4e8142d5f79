"""A table's cell, as a CSV or an XLSX holds it."""

from decimal import Decimal

from gatepost.data.json import dumps

Cell = str | int | Decimal | bool


def cell_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else dumps(cell)
