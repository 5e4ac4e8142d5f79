"""A contract, a model and a prompt give an accepted document, or a failure with every try."""

from typing import TYPE_CHECKING

from gatepost.repair.confidence.doubt import doubtful_fields
from gatepost.repair.examples import Example, accept_example
from gatepost.repair.fixed import Fixed
from gatepost.repair.job import (
    DecodingMode,
    DoubtedError,
    Job,
    RejectedError,
    Ruling,
    Try,
    list_violations,
)
from gatepost.repair.nearest import ExampleIndex
from gatepost.repair.quotes import (
    EACH,
    Quote,
    QuotePath,
    misquotes,
    parse_quote_path,
    quoted_places,
    spell_place,
    spell_quote_path,
)
from gatepost.repair.tool_use import CallsWantedError, Tools
from gatepost.system.lazy import lazy_exports

if TYPE_CHECKING:
    from gatepost.repair.asking import Unrecorded, aask, ask, model_chain
    from gatepost.repair.confidence.measure import Confidence, leaves_of
    from gatepost.repair.lessons import lesson_of
    from gatepost.repair.loop import obtain
    from gatepost.repair.prompts import ANSWER_NOW
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "asking": ["Unrecorded", "aask", "ask", "model_chain"],
            "confidence.measure": ["Confidence", "leaves_of"],
            "lessons": ["lesson_of"],
            "loop": ["obtain"],
            "prompts": ["ANSWER_NOW"],
        },
    )

__all__ = [
    "ANSWER_NOW",
    "EACH",
    "CallsWantedError",
    "Confidence",
    "DecodingMode",
    "DoubtedError",
    "Example",
    "ExampleIndex",
    "Fixed",
    "Job",
    "Quote",
    "QuotePath",
    "RejectedError",
    "Ruling",
    "Tools",
    "Try",
    "Unrecorded",
    "aask",
    "accept_example",
    "ask",
    "doubtful_fields",
    "leaves_of",
    "lesson_of",
    "list_violations",
    "misquotes",
    "model_chain",
    "obtain",
    "parse_quote_path",
    "quoted_places",
    "spell_place",
    "spell_quote_path",
]
