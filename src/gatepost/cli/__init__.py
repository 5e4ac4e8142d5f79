"""The command line. Each command imports what it needs, so that none pays for the others."""

import gc
from typing import NoReturn

__all__ = ["main"]

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> NoReturn:
    # Imports make many objects and no garbage, and exit frees everything anyway.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from gatepost.cli import app

    try:
        app.main()
    finally:
        gc.freeze()
