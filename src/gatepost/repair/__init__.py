"""A contract, a model and a prompt give an accepted document, or a failure with every try."""

from gatepost.repair.asking import aask, ask
from gatepost.repair.job import Check, Job, Recorder, RejectedError, Try
from gatepost.repair.loop import obtain

__all__ = ["Check", "Job", "Recorder", "RejectedError", "Try", "aask", "ask", "obtain"]
