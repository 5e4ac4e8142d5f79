"""Exceptions, sorted by who can act on them. A bad document is a verdict, not an exception."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from os import PathLike
from typing import Any


class GatepostError(Exception):
    """The work cannot go on. Prints as `file:line: message`; the message ends with the remedy."""

    def __init__(
        self, message: str, *, file: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        self.message = message
        self.file = None if file is None else str(file)
        self.line = line
        place = ":".join(str(part) for part in (file, line) if part is not None)
        super().__init__(f"{place}: {message}" if place else message)


class UsageError(GatepostError):
    """A call, a file or a setting is wrong, and its author can correct it."""


class NotFoundError(UsageError):
    """No run, task, workflow or schema goes by that name."""


class ConflictError(UsageError):
    """The run's state does not allow the request, as when another process is running it."""


class SchemaError(UsageError):
    """A schema is missing, unreadable or not valid in its own language."""


class WorkflowError(UsageError):
    """A workflow has faults. `file` and `line` are the first one's, and the text lists all."""

    faults: Sequence[UsageError] = ()


class InputError(UsageError):
    """A value that the caller gave fails its contract."""

    def __init__(self, message: str, violations: Sequence[Any] = ()) -> None:
        self.violations = list(violations)
        super().__init__("\n  ".join([message, *map(str, violations)]))


class ModelError(GatepostError):
    """A model could not be reached, or would not take the request."""


class JournalError(GatepostError):
    """The journal cannot be read or written. Rows that were committed are intact."""


def all_of(errors: Iterable[UsageError]) -> WorkflowError:
    """One error that lists every fault once, in the order of the files."""
    every = {str(one): one for error in errors for one in getattr(error, "faults", ()) or [error]}
    faults = sorted(every.values(), key=lambda fault: (fault.file or "", fault.line or 0))
    first, *others = faults
    message = "\n".join([first.message, *map(str, others)])
    combined = WorkflowError(message, file=first.file, line=first.line)
    combined.faults = faults
    return combined


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A clause to append to a message, or nothing when no known word is close."""
    by_folded = {name.casefold(): name for name in known}
    close = get_close_matches(word.casefold(), by_folded, n=1)
    return f'; did you mean "{by_folded[close[0]]}"?' if close else ""
