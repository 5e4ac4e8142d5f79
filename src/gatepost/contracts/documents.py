"""Data as the text of a document, which has yet to pass the gate."""

from gatepost.contracts.contract import Contract
from gatepost.contracts.data import data_violations
from gatepost.contracts.verdict import Violation


def write_document(contract: Contract, data: object) -> str | list[Violation]:
    """The text, or why the contract's language cannot say this data."""
    return data_violations(data) or contract._gate._write(data)
