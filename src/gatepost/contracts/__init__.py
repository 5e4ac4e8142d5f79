"""The gate: a contract finds the answer in a reply and says whether it may pass."""

from gatepost.contracts.contract import (
    Contract,
    fingerprint_of,
    json_schema_of,
    load_detached,
    load_inline,
    shape_of,
    source_of,
    warnings_of,
)
from gatepost.contracts.json_gate import parse_json
from gatepost.contracts.verdict import Verdict, Violation, verdict_data

__all__ = [
    "Contract",
    "Verdict",
    "Violation",
    "fingerprint_of",
    "json_schema_of",
    "load_detached",
    "load_inline",
    "parse_json",
    "shape_of",
    "source_of",
    "verdict_data",
    "warnings_of",
]
