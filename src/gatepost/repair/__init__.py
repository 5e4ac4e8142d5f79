"""A contract, a model and a prompt give an accepted document, or a failure with every try."""

from gatepost.repair.asking import Unrecorded, aask, ask, model_chain
from gatepost.repair.examples import Example, accept_example
from gatepost.repair.job import Check, DecodingMode, Job, Recorder, RejectedError, Try
from gatepost.repair.loop import obtain
from gatepost.repair.prompts import ANSWER_NOW
from gatepost.repair.quotes import Quote, QuotePath, misquotes, parse_quote_path

__all__ = [
    "ANSWER_NOW",
    "Check",
    "DecodingMode",
    "Example",
    "Job",
    "Quote",
    "QuotePath",
    "Recorder",
    "RejectedError",
    "Try",
    "Unrecorded",
    "aask",
    "accept_example",
    "ask",
    "misquotes",
    "model_chain",
    "obtain",
    "parse_quote_path",
]
