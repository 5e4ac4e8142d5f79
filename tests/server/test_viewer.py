"""The viewer in a real Chromium."""

import json
import os
import re

import pytest
from support.browser import expect, press, watched_page
from support.model_server import HANG, ModelServer, tool_calls
from support.project import Project
from support.server import Server
from support.shop import make_shop, serving
from support.viewer import HOSTILE, fill, settled

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = fill(Project(tmp_path_factory.mktemp("viewer")))
    with Server(folder) as server:
        server.folder = folder
        server.notes, server.odd = settled(server, "reading-notes"), settled(server, "odd")
        yield server


@pytest.fixture
def page(browser, served):
    with watched_page(browser, served) as page:
        yield page


def visit(page, run_id, task=""):
    page.goto(f"/#/runs?run={run_id}&task={task}")


def expect_run(page, status):
    expect(page.get_by_role("status")).to_contain_text(status)


def tab_to(page, text):
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.locator(":is(a, button, summary):focus", has_text=text).count():
            return
    pytest.fail(f"Tab does not reach {text}")


def test_a_repair_shows_its_prompt_its_faults_in_place_and_what_changed(page, served):
    visit(page, served.notes, "concepts[1]")
    expect(page.locator("mark")).to_have_text(['"idea"', "90"])
    expect(page.locator(".faulty + .remark")).to_contain_text("claim, method, tool")
    expect(page.locator("del").first).to_have_text("idea")
    expect(page.locator("ins").first).to_have_text("method")
    expect(page.locator(".document")).to_contain_text("Write-ahead log")
    first = page.locator(".try").first
    expect(first.locator("header")).to_contain_text(re.compile(r"tokens in.*\d m?s"))
    first.get_by_text("Prompt", exact=True).click()
    expect(first).to_contain_text("List the concepts in article 2.")


def test_xml_faults_and_those_without_a_place_are_shown_and_digits_kept(page, served):
    visit(page, served.odd, "bill")
    expect(page.locator('[data-line="3"] mark')).to_have_text("<total>many</total>")
    expect(page.locator(".try").nth(1).locator(".remark")).to_have_count(1)
    expect(page.locator(".document")).to_contain_text("12345678901234567890.10")


def test_hostile_text_stays_text(page, served):
    visit(page, served.odd, "hostile")
    expect(page.locator("mark")).to_have_text(json.dumps(HOSTILE))
    expect(page.locator(".document .key").last).to_have_text(HOSTILE)
    expect(page.locator("main :is(img, script)")).to_have_count(0)
    for place in (f"runs?run={served.odd}&task=ask", "repairs"):
        page.goto(f"/#/{place}")
        expect(page.locator(".asked, table").first).to_contain_text("<img src=x")
        expect(page.locator("main :is(img, script)")).to_have_count(0)


def test_tool_calls_a_call_in_flight_and_a_failed_script_are_shown(browser, project):
    calls = [tool_calls(("getItem", {key: "tea"})) for key in ("nam", "name")]
    with (
        serving(make_shop()) as shop,
        ModelServer(*calls, HANG) as model,
        Server(project.folder, "--model", "llamacpp:test", "--base-url", model.url) as server,
        watched_page(browser, server) as page,
    ):
        project.write("shop.json", json.dumps(shop.app.openapi()))
        project.workflow(f"""
            steps:
              - {{id: broken, script: echo disk full >&2; exit 3, on_error: continue}}
              - id: ask
                for_each: range(1)
                prompt: Find the price.
                schema: text
                tools: [{{openapi: shop.json, base_url: "{shop.url}"}}]
        """)
        visit(page, server.start("test"), "ask")
        page.locator("table").get_by_role("link", name="ask[0]").click()
        outcomes = ["called tools", "blocked", "called tools", "answered", "running"]
        expect(page.locator(".try .badge")).to_contain_text(outcomes)
        expect(page.locator(".try").nth(1).locator(".remark").first).to_contain_text("nam")
        page.locator(".node", has_text="broken").click()
        expect(page.locator(".task .notice")).to_contain_text("disk full")
        page.get_by_text("Log", exact=True).click()
        expect(page.locator("details", has_text="Log")).to_contain_text("disk full")


def test_nested_tasks_are_walked_down_and_up(page, served):
    visit(page, served.odd, "each")
    for name in ("each[0]", "review", "each[0]/review@2"):
        page.locator("table").get_by_role("link", name=name, exact=True).click()
    expect(page.locator(".trail")).to_have_text("each[0]/review@2")
    page.locator(".trail").get_by_role("link", name="[0]").click()
    expect(page.locator(".trail")).to_have_text("each[0]")
    page.locator(".inner .node", has_text="review").click()
    expect(page.locator(".trail")).to_have_text("each[0]/review")


def test_a_run_is_found_and_approved_by_keyboard_alone(page, served):
    run_id = settled(served, "reading-notes")
    page.goto("/")
    for text in (run_id, "approve", "Approve"):
        target = re.compile(text)
        expect(page.locator("a, button", has_text=target).first).to_be_visible()
        tab_to(page, target)
        page.keyboard.press("Enter")
    expect_run(page, "succeeded")


def test_a_rejection_fails_the_run_with_its_reason_and_a_fork_asks_again(page, served):
    run_id = settled(served, "reading-notes")
    visit(page, run_id, "approve")
    page.get_by_label("Reason").fill("too thin")
    press(page, "Reject")
    expect_run(page, "failed")
    expect(page.locator(".task .notice")).to_contain_text("too thin")
    press(page, "Fork")
    press(page, "Start fork")
    expect(page.locator(".run-head")).to_contain_text(f"forked from {run_id}")
    expect_run(page, "waiting")


def test_a_bad_answer_is_refused_and_kept_for_mending(page, served):
    run_id = settled(served, "asks")
    visit(page, run_id, "each[0]")
    page.get_by_role("tab", name="Raw text").click()
    raw = page.get_by_role("textbox", name="Raw text")
    raw.fill('{"n": "3"}')
    press(page, "Answer")
    expect(page.locator(".question mark")).to_have_text('"3"')
    expect(raw).to_have_value('{"n": "3"}')
    raw.fill('{"n": 3}')
    page.get_by_role("tab", name="Form").click()
    expect(page.get_by_label("N", exact=True)).to_have_value("3")
    press(page, "Answer")
    expect_run(page, "succeeded")
    assert served.record(run_id)["output"] == [{"n": 3}]


def test_a_run_is_cancelled_resumed_and_followed_without_losing_the_focus(page, served):
    os.mkfifo(served.folder / "pipe")
    visit(page, served.start("stalls", {"pipe": "pipe"}))
    for action, status in (("Cancel", "cancelled"), ("Resume", "running")):
        press(page, action)
        press(page, f"{action} run")
        expect_run(page, status)
    second = page.locator(".node", has_text="second")
    expect(second).to_contain_text("pending")
    second.focus()
    (served.folder / "pipe").write_text("go")
    expect(second).to_contain_text("accepted")
    expect(second).to_be_focused()


def test_the_worst_field_leads_to_a_reply_that_got_it_wrong(page):
    page.goto("/#/repairs")
    worst = page.locator("tbody tr").first
    expect(worst).to_contain_text("concepts[].kind")
    worst.get_by_role("link").click()
    expect(page.locator(".remark").first).to_contain_text("concepts[0].kind")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_each_colour_scheme_is_legible(page, served, scheme):
    def luminance(selector, name):
        colour = page.locator(selector).first.evaluate(f"e => getComputedStyle(e).{name}")
        linear = [((int(n) / 255 + 0.055) / 1.055) ** 2.4 for n in re.findall(r"\d+", colour)]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    page.emulate_media(color_scheme=scheme)
    visit(page, served.notes, "concepts[1]")
    ground = luminance(".try", "backgroundColor")
    assert (ground > 0.5) == (scheme == "light")
    for selector in (".line", ".facts", ".badge.good", ".badge.bad", ".badge.warn", ".trail a"):
        darker, lighter = sorted([ground, luminance(selector, "color")])
        assert lighter / darker >= 4.5, selector


@pytest.mark.timeout(300)
@pytest.mark.exhaustive
def test_ten_thousand_tasks_are_fetched_and_drawn_a_page_at_a_time(page, served):
    run_id, sizes = served.start("large"), []
    page.on("response", lambda got: sizes.append(int(got.headers.get("content-length", 0))))
    visit(page, run_id, "each")
    expect(page.get_by_role("status")).to_contain_text("succeeded", timeout=240_000)
    expect(page.locator(".node")).to_contain_text("10,000/10,000")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("tbody a").first).to_have_text("each[50]")
    assert page.locator("*").count() < 1000
    page.get_by_role("link", name="tolerated").click()
    expect(page.locator("tbody a")).to_have_text(["each[7777]"])
    page.get_by_label("Go to item").fill("9999")
    page.keyboard.press("Enter")
    expect(page.locator(".document")).to_have_text("9999")
    assert max(sizes) < 20_000
    page.get_by_role("link", name="Inputs and output").click()
    expect(page.locator(".entry")).to_have_count(50)


def test_a_missing_run_is_named(page):
    visit(page, "nowhere")
    expect(page.get_by_role("alert")).to_contain_text('no run "nowhere"')


@pytest.mark.exhaustive
def test_the_api_page_lists_every_route(page, served):
    paths = served.get("/openapi.json").json()["paths"]
    page.goto("/docs")
    routes = page.locator(".routes > details > summary")
    expect(routes).to_have_count(sum(map(len, paths.values())))
    for route in routes.all():
        route.click()
    expect(page.locator("details", has_text="/api/validate")).to_contain_text("strict")


def test_the_token_is_asked_for_once_and_sent_with_the_event_stream(browser, project):
    with (
        Server(fill(project), "--token", "open-sesame") as server,
        watched_page(browser, server) as page,
    ):
        server.client.headers["Authorization"] = "Bearer open-sesame"
        os.mkfifo(project.folder / "pipe")
        visit(page, server.start("stalls", {"pipe": "pipe"}))
        page.get_by_label("Token", exact=True).fill("wrong")
        press(page, "Unlock")
        expect(page.get_by_role("dialog")).to_contain_text("not the server's token")
        page.get_by_label("Token", exact=True).fill("open-sesame")
        with page.expect_response(re.compile("/events")) as stream:
            press(page, "Unlock")
        assert stream.value.status == 200
        (project.folder / "pipe").write_text("go")
        page.reload()
        expect_run(page, "succeeded")
