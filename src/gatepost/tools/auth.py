"""A service's credential: read from the environment, and masked in all that comes back."""

import html
import re
from base64 import b64encode
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from gatepost._errors import UsageError
from gatepost.models import MASK, is_placeholder, read_key

AuthType = Literal["bearer", "basic", "header", "query", "cookie"]


@dataclass(frozen=True)
class Auth:
    """How a service takes its credential, and the environment variable that holds it."""

    type: AuthType
    variable: str
    name: str = ""
    """Of the header, the query parameter, the cookie, or for `basic` the user."""

    @property
    def place(self) -> tuple[str, str]:
        """The location and the name of the parameter that it fills."""
        is_standard = self.type in ("bearer", "basic")
        return ("header", "Authorization") if is_standard else (self.type, self.name)

    def secret(self) -> str:
        if secret := read_key(self.variable):
            return secret
        raise UsageError(f"{self.variable} is not set; set it to the credential of the tools")

    def value(self) -> str:
        scheme = {"bearer": "Bearer ", "basic": "Basic "}.get(self.type, "")
        return scheme + self.token()

    def token(self) -> str:
        if self.type == "basic":
            return b64encode(f"{self.name}:{self.secret()}".encode()).decode()
        return self.secret()


def masker(auths: Iterable[Auth]) -> Callable[[str], str]:
    """Masks credentials however JSON, a URL or a page may have escaped them."""
    secrets = {each for auth in auths for each in (auth.secret(), auth.token())}
    if not secrets:
        return str
    pattern = re.compile("|".join(map(_spellings, sorted(secrets, key=len, reverse=True))))
    return lambda text: pattern.sub(MASK, text)


def _spellings(secret: str) -> str:
    spelt = "".join(char if char.isalnum() else _escapes(char) for char in secret)
    # A short one is masked only as a word, since it may well be part of others.
    start = r"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-Fa-f]{2})|(?<=\\[nrt]))"
    return rf"{start}{spelt}(?![A-Za-z0-9])" if is_placeholder(secret) else spelt


def _escapes(char: str) -> str:
    code = ord(char)
    forms = [rf"%(?:25)?{code:02x}", rf"\\u{code:04x}", f"&#x?(?:{code}|{code:x});"]
    forms += [re.escape(html.escape(char)), rf"\\?{re.escape(char)}"]
    if char == " ":
        forms.append(r"\+")
    return f"(?i:{'|'.join(forms)})"
