"""Performing a run's tasks on workers, with Temporal between them and the run's owner.

The owner keeps the planner, and starts one short Temporal workflow for each task that does work.
The SDK is slow to import and may be absent, so nothing here needs it until a run does.
"""

from typing import TYPE_CHECKING

from gatepost.system.lazy import lazy_exports
from gatepost.workers.fingerprints import code_fingerprints
from gatepost.workers.leftovers import OFF, clear_workers, files_for_workers

if TYPE_CHECKING:
    from gatepost.workers.dispatch import dispatching
    from gatepost.workers.worker import work
else:
    __getattr__ = lazy_exports(__name__, {"dispatch": ["dispatching"], "worker": ["work"]})

__all__ = ["OFF", "clear_workers", "code_fingerprints", "dispatching", "files_for_workers", "work"]
