"""Read the watchlist's feeds, and print the entries that the notes have not taken in yet."""

import hashlib
import io
import json
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path
from urllib.parse import urljoin

import feedparser
import httpx2
import lxml.html
from vault import notes_folder, seen_ids

ENTRIES_PER_FEED = 10
TEXT_CHARACTERS = 4000  # What a small model can take in.
FEED_BYTES = 20_000_000
FEED_SECONDS = 20
WEB = ("http://", "https://")
BLOCK_TAG = re.compile(r"</?(p|div|br|hr|li|d[dt]|t[dh]|pre|blockquote|figcaption|h[1-6])\b")


class FeedError(Exception):
    """One feed cannot be read, which need not stop the others."""


def main() -> None:
    inputs = json.load(sys.stdin.buffer)["inputs"]
    watchlist = Path(inputs.get("watchlist", "watchlist.txt")).expanduser().resolve()
    sources = read_watchlist(watchlist)
    limit = int(inputs.get("limit", ENTRIES_PER_FEED))
    seen = seen_ids(notes_folder(inputs))
    with ThreadPoolExecutor(8) as pool:
        feeds = [pool.submit(read_feed, source, watchlist.parent) for source in sources]

    entries, postponed, problems = [], 0, []
    for source, feed in zip(sources, feeds, strict=True):
        try:
            new = {entry["id"]: entry for entry in feed.result() if entry["id"] not in seen}
        except FeedError as error:
            problems.append(f"{source}: {error}")
            continue
        seen.update(new)
        entries += sorted(new.values(), key=lambda entry: entry["date"] or "", reverse=True)[:limit]
        postponed += max(0, len(new) - limit)
    if len(problems) == len(sources):
        sys.exit("\n".join(["no feed could be read:", *problems]))
    json.dump({"entries": entries, "postponed": postponed, "problems": problems}, sys.stdout)


def read_watchlist(path: Path) -> list[str]:
    try:
        lines = [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines()]
    except (OSError, UnicodeDecodeError) as error:
        sys.exit(f"the watchlist {path} cannot be read: {error}")
    sources = [line for line in dict.fromkeys(lines) if line and not line.startswith("#")]
    if not sources:
        sys.exit(f"the watchlist {path} names no feed; add one address a line")
    return sources


def read_feed(source: str, folder: Path) -> list[dict]:
    try:
        if source.startswith(WEB):
            content, headers = download(source)
        else:
            content, headers = (folder / Path(source).expanduser()).read_bytes(), {}
        feed = feedparser.parse(io.BytesIO(content), response_headers=headers)
    except (OSError, ValueError, httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise FeedError(str(error) or type(error).__name__) from None
    if not feed.entries and (feed.bozo or not feed.get("version")):
        raise FeedError("this is not an RSS or Atom feed; look for the site's feed address")
    title = plain_text(feed.feed.get("title_detail")) or source
    entries = (describe(entry, source, title) for entry in feed.entries)
    return [entry for entry in entries if entry["text"]]


def download(url: str) -> tuple[bytes, dict]:
    deadline = time.monotonic() + FEED_SECONDS
    content = bytearray()
    agent = {"User-Agent": "gatepost-knowledge"}
    with httpx2.stream(
        "GET", url, headers=agent, timeout=FEED_SECONDS, follow_redirects=True
    ) as response:
        if not response.is_success:
            raise FeedError(f"HTTP {response.status_code} {response.reason_phrase}")
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) > FEED_BYTES or time.monotonic() > deadline:
                raise FeedError(f"the feed is over {FEED_BYTES:,} bytes or {FEED_SECONDS} seconds")
    return bytes(content), {"content-type": response.headers.get("content-type", "text/xml")}


def describe(entry: dict, source: str, feed_title: str) -> dict:
    title = plain_text(entry.get("title_detail"))
    bodies = [*entry.get("content", []), entry.get("summary_detail")]
    text = max(map(plain_text, bodies), key=len) or title
    url = web_link(entry, source)
    # An id such as "42" is unique only within its feed; an address or a URN is so everywhere.
    key = entry.get("id") or url or f"{title} {text}"
    key = key if re.match("https?:|urn:|tag:|yt:", key) else f"{source} {key}"
    moment = entry.get("published_parsed") or dict.get(entry, "updated_parsed")
    return {
        "id": hashlib.sha256(key.encode()).hexdigest()[:16],
        "title": (title or text[:60])[:300],
        "feed": feed_title,
        "url": url,
        "date": date(*moment[:3]).isoformat() if moment else None,
        "text": text[:TEXT_CHARACTERS],
    }


def web_link(entry: dict, source: str) -> str | None:
    links = (link for link in entry.get("links", []) if link.get("rel") == "alternate")
    address = next(links, {}).get("href") or entry.get("link", "")
    if address == entry.get("id") and not address.startswith(WEB):
        return None  # feedparser offers any guid as a link.
    try:
        url = urljoin(source, address) if address else ""
    except ValueError:
        return None
    return url if url.startswith(WEB) else None


def plain_text(detail: dict | None) -> str:
    """One line of text from a feedparser field, which has already lost its scripts and styles."""
    text = re.sub(r"[\x00-\x1f\x7f\ufffe\uffff]", " ", detail["value"] if detail else "")
    if text.strip() and "html" in detail.get("type", ""):
        spaced = BLOCK_TAG.sub(r" \g<0>", text)
        text = lxml.html.document_fromstring(f"<div>{spaced}</div>").text_content()
    return " ".join(text.split())


if __name__ == "__main__":
    main()
