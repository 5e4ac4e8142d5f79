"""The tokens that people and programs show a server. The journal holds only their hashes."""

import hashlib
import secrets
import time
from typing import Literal, NamedTuple

from gatepost._errors import ConflictError, NotFoundError, UsageError
from gatepost.journal.store import Journal

TokenRole = Literal["viewer", "reviewer", "operator", "proxy"]

_PREFIX = "gatepost_"
_LONGEST_NAME = 128
_SELECT = "SELECT name, role, created FROM tokens"


class Token(NamedTuple):
    """What is known of a token, which does not include its text."""

    name: str
    role: TokenRole
    created: float


class Tokens:
    """Adds, finds and removes a journal's tokens."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._query = journal._query

    def add(self, name: str, role: TokenRole) -> str:
        """Make a token and return its text, which cannot be read again."""
        require_name(name)
        secret = _PREFIX + secrets.token_hex(24)
        sql = "INSERT INTO tokens VALUES (?, ?, ?, ?) ON CONFLICT (name) DO NOTHING"
        with self._journal.transaction():
            if not self._journal._database.changes(sql, [name, role, _hash(secret), time.time()]):
                raise ConflictError(f'"{name}" has a token already; `token remove` it first')
        return secret

    def remove(self, name: str) -> None:
        """Remove a token, and free the rows of the review queue that its owner holds."""
        require_name(name)
        with self._journal.transaction():
            if not self._journal._database.changes("DELETE FROM tokens WHERE name = ?", [name]):
                raise NotFoundError(f'no token is named "{name}"; see `gatepost token list`')
            self._query("DELETE FROM leases WHERE name = ?", [name])

    def all(self) -> list[Token]:
        return [Token(*row) for row in self._query(f"{_SELECT} ORDER BY name")]

    def named(self, name: str) -> Token | None:
        return self._one("name", name)

    def with_text(self, secret: str) -> Token | None:
        return self._one("hash", _hash(secret))

    def _one(self, column: str, value: str) -> Token | None:
        rows = self._query(f"{_SELECT} WHERE {column} = ?", [value])
        return Token(*rows[0]) if rows else None


def require_name(name: str) -> None:
    """Raise `UsageError` unless the text can be the name of a person or a program."""
    if name.startswith(_PREFIX):
        raise UsageError(f"give a name, not a token; no name begins with `{_PREFIX}`")
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable() and name == name.strip()):
        raise UsageError(
            f"a name is 1 to {_LONGEST_NAME} printable characters, with no space at either end"
        )


def _hash(secret: str) -> str:
    # A token has 192 random bits, so a salt or a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
