"""One run for each row of a table or each file of a folder, and a table of their results."""

from typing import TYPE_CHECKING

from gatepost.batches.entries import is_table
from gatepost.batches.entry import BatchEntry
from gatepost.batches.watching import Tally, Watcher
from gatepost.batches.whole import BatchRecord, run_batch
from gatepost.system.lazy import lazy_exports

if TYPE_CHECKING:
    from gatepost.batches.api import batch
    from gatepost.batches.extracting import Extraction
else:
    __getattr__ = lazy_exports(__name__, {"api": ["batch"], "extracting": ["Extraction"]})

__all__ = [
    "BatchEntry",
    "BatchRecord",
    "Extraction",
    "Tally",
    "Watcher",
    "batch",
    "is_table",
    "run_batch",
]
