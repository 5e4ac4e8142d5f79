"""A contract, a model and a prompt give an accepted document, or a failure with every try."""

from gatepost.repair.asking import aask, ask
from gatepost.repair.examples import Example, accept_example
from gatepost.repair.job import Check, DecodingMode, Job, Recorder, RejectedError, Try
from gatepost.repair.loop import obtain
from gatepost.repair.quotes import Quote, QuotePath, misquotes, parse_quote_path

__all__ = [
    "Check",
    "DecodingMode",
    "Example",
    "Job",
    "Quote",
    "QuotePath",
    "Recorder",
    "RejectedError",
    "Try",
    "aask",
    "accept_example",
    "ask",
    "misquotes",
    "obtain",
    "parse_quote_path",
]
