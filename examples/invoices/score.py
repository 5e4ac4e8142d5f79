"""Field F1 of a table of results against the right records: python score.py invoices.xlsx"""

import json
import sys
from datetime import datetime
from pathlib import Path

import openpyxl

ANSWERS = Path(__file__).with_name("answers.jsonl")


def score(table, answers=ANSWERS):
    header, *rows = openpyxl.load_workbook(table).active.values
    given = {
        (Path(row[0]).name, field, str(cell.date()) if isinstance(cell, datetime) else cell)
        for row in rows
        for field, cell in zip(header[1:], row[1:], strict=True)
        if cell is not None and not field.startswith("_")
    }
    records = map(json.loads, Path(answers).read_text().splitlines())
    right = {(r["file"], field, r[field]) for r in records for field in r if field != "file"}
    return 2 * len(given & right) / (len(given) + len(right))


if __name__ == "__main__":
    print(f"field F1 {score(*sys.argv[1:]):.2f}")
