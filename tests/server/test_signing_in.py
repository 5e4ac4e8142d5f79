"""A team in a real Chromium."""

import openpyxl
import pytest
from support.browser import expect, press, serious_faults, watched_page
from support.project import wait_until
from support.server import Server
from support.team import add_tokens, bearing, doubted_batch

pytestmark = pytest.mark.slow


def sign_in(page, token):
    page.get_by_label("Token", exact=True).fill(token)
    press(page, "Unlock")


def test_a_reviewer_signs_in_mends_a_row_finds_their_name_and_may_start_nothing(browser, project):
    batch = doubted_batch(project, 3)
    tokens = add_tokens(project, clerk="reviewer", auditor="reviewer", guest="viewer")
    with (
        Server(project.folder) as server,
        watched_page(browser, server) as page,
        watched_page(browser, server) as other,
    ):
        page.goto("/#/review")
        sign_in(page, tokens["clerk"])
        expect(page.locator("#account")).to_contain_text("clerk reviewer")
        expect(page.locator("main")).to_contain_text("box 0")
        other.goto("/#/review")
        sign_in(other, tokens["auditor"])
        expect(other.locator("main")).to_contain_text("box 2")
        other.goto(page.url)
        expect(other.locator("main")).to_contain_text("has been handed to clerk")
        assert serious_faults(other) == []

        page.get_by_label("N", exact=True).fill("7")
        press(page, "Correct")
        expect(page.locator("main")).to_contain_text("box 1")
        page.goto(f"/#/batches?batch={batch}")
        with page.expect_download() as download:
            press(page, "XLSX")
        download.value.save_as(project.folder / "results.xlsx")
        head, *rows = openpyxl.load_workbook(project.folder / "results.xlsx").active.values
        assert [row[head.index("_reviewed_by")] for row in rows] == ["clerk", None, None]
        assert rows[0][head.index("n")] == 7

        expect(page.get_by_role("link", name="Start", exact=True)).to_be_hidden()
        page.goto("/#/start")
        expect(page.get_by_text("does not let you start a workflow")).to_be_visible()
        page.get_by_label("Text", exact=True).fill("box 3")
        press(page, "Start run")
        expect(page.locator("main")).to_contain_text("clerk has the role reviewer, which may not")
        assert project.sql("SELECT count(*) FROM runs") == [(3,)]

        # Leaving the queue frees a tab's rows, so that the next one is the first again.
        other.goto("/#/runs")
        assert wait_until(lambda: not project.sql("SELECT name FROM leases"))

        # Signing out leaves neither leases nor typing behind.
        other.goto("/#/review")
        expect(other.locator("main")).to_contain_text("box 1")
        other.get_by_label("N", exact=True).fill("8")
        press(other, "Sign out")
        press(other, "Discard and sign out")
        assert wait_until(lambda: not project.sql("SELECT name FROM leases"))
        sign_in(other, tokens["guest"])
        expect(other.get_by_label("N", exact=True)).to_have_value("1")
        expect(other.get_by_text("lets you look, but not answer")).to_be_visible()
        expect(other.locator("main")).to_contain_text("2 to do")
        project.cli("token", "remove", "guest")
        expect(other.get_by_role("dialog")).to_contain_text("Sign in")


def test_typing_outlasts_a_new_token_but_never_passes_to_another_person(browser, project):
    doubted_batch(project, 1)
    tokens = add_tokens(project, clerk="reviewer", auditor="reviewer")
    with Server(project.folder) as server, watched_page(browser, server) as page:
        page.goto("/#/review")
        sign_in(page, tokens["clerk"])
        field = page.get_by_label("N", exact=True)
        field.fill("7")
        project.cli("token", "remove", "clerk")
        sign_in(page, add_tokens(project, clerk="reviewer")["clerk"])
        expect(page.get_by_role("dialog")).to_be_hidden()
        expect(field).to_have_value("7")

        # The decision is under way when the token goes, so it waits for the next one.
        held = []
        page.route("**/form?*", lambda route: held.append(route), times=1)
        with page.expect_request(lambda sent: sent.method == "POST" and "/form?" in sent.url):
            press(page, "Correct")
        project.cli("token", "remove", "clerk")
        expect(page.get_by_role("dialog")).to_be_visible()
        held[0].continue_()
        sign_in(page, tokens["auditor"])
        expect(page.locator("#account")).to_contain_text("auditor")
        expect(field).to_have_value("1")
        expect(page.locator("main")).to_contain_text("has not been saved")
        assert project.sql("SELECT author FROM reviews") == []


def test_behind_a_proxy_typing_does_not_pass_to_the_next_person(browser, project):
    doubted_batch(project, 1)
    token = add_tokens(project, door="proxy")["door"]
    with (
        Server(project.folder, "--user-header", "X-User") as server,
        watched_page(browser, server) as page,
    ):
        page.set_extra_http_headers(bearing(token, **{"X-User": "clerk"}))
        page.goto("/#/review")
        page.get_by_label("N", exact=True).fill("7")
        expect(page.locator("#account")).to_contain_text("clerk")
        page.set_extra_http_headers(bearing(token, **{"X-User": "auditor"}))
        page.keyboard.press("Control+Enter")
        expect(page.locator("#account")).to_contain_text("auditor")
        assert project.sql("SELECT author FROM reviews") == []
        assert not page.evaluate("Object.keys(sessionStorage).some((key) => /^typed/.test(key))")
