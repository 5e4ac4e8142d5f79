"""A real Chromium, and pages in it that may do nothing untoward."""

import os
import shutil
from contextlib import contextmanager

import pytest
from support.agents import installed
from support.project import PATIENCE

playwright = pytest.importorskip("playwright.sync_api", reason="`make test-slow` installs it")
expect = playwright.expect
expect.set_options(timeout=PATIENCE * 1000 / 4)

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_DUE_TO_WARN = set()


@contextmanager
def chromium():
    # The shell is the same engine without the browser around it, at two thirds of the cost.
    if not (program := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=OFFLINE)


@contextmanager
def watched_page(browser, server, **options):
    """It must throw nothing, break no policy, raise no alert and ask nothing of another host."""
    faults = []

    def answer(dialog):
        if dialog.type == "beforeunload" and page in _DUE_TO_WARN:
            dialog.accept()
        else:
            faults.append((dialog.type, dialog.message))
            dialog.dismiss()

    with browser.new_context(base_url=server.url, **options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", answer)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(server.url) or faults.append(sent.url))
        yield page
    assert faults == []


def reload_with_unsent_text(page):
    """Reload a page that must warn first, as it would if its tab were closed."""
    _DUE_TO_WARN.add(page)
    with page.expect_event("dialog"):
        page.reload()
    _DUE_TO_WARN.remove(page)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def serious_faults(page):
    """What axe finds, and whether the page is wider than the window."""
    page.evaluate(installed("axe").read_text(encoding="utf-8"))
    found = page.evaluate("async () => (await axe.run()).violations")
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    is_too_wide = page.evaluate("document.body.scrollWidth > document.body.clientWidth")
    return [(each["id"], each["nodes"][0]["html"]) for each in serious] + ["too wide"] * is_too_wide
