"""A file as people have it becomes text."""

from typing import TYPE_CHECKING

from gatepost.system.lazy import lazy_exports

if TYPE_CHECKING:
    from gatepost.documents.reading import read_pages, reading_turn, reporting_damage
    from gatepost.documents.sheets import visible_sheets
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "reading": ["read_pages", "reading_turn", "reporting_damage"],
            "sheets": ["visible_sheets"],
        },
    )

__all__ = ["read_pages", "reading_turn", "reporting_damage", "visible_sheets"]
