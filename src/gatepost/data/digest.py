"""Short, stable fingerprints."""

from hashlib import sha256
from typing import Any

from gatepost.data.json import dumps


def digest(*data: Any) -> str:
    return sha256(dumps(data).encode(errors="surrogatepass")).hexdigest()[:32]
