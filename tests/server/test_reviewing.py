"""Forms, the review queue, batches and trends, in a real Chromium."""

import csv
import json
import re
from decimal import Decimal

import openpyxl
import pypdfium2 as pdfium
import pytest
from support import desk
from support.browser import expect, press, reload_with_unsent_text, serious_faults, watched_page
from support.documents import pdf
from support.model_server import ModelServer, wanting
from support.pointing import assert_marked, control, decide, drag_over, fault_of
from support.project import wait_until
from support.repository import Repository
from support.server import Server
from support.viewer import HOSTILE, settled

from gatepost.contracts import Contract
from gatepost.engine import form_for

pytestmark = pytest.mark.slow
PHONE = {"viewport": {"width": 375, "height": 700}, "is_mobile": True, "has_touch": True}
# The first wins with half of the votes for its customer, and the second with three of four.
BILLED = [{"customer": name} for name in ("Estrela Print Ltd", "Estrela Print Ltd", "A", "B")]
DOUBTS = {
    "01-text.pdf": BILLED,
    "02-text.pdf": [{"total": 216.35}] * 3 + [{}],
    "03-text.pdf": [{}] * 4,
    "11-scan.jpg": [{}] * 4,
}
FILES = [desk.INVOICES / "inbox" / name for name in list(DOUBTS)[:3]]


@pytest.fixture
def served(project, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with Server(desk.fill(project, DOUBTS), "--allow-read", desk.INVOICES) as server:
        yield server


@pytest.fixture
def page(browser, served):
    with watched_page(browser, served, viewport={"width": 1280, "height": 860}) as page:
        yield page


def value_of(served, run_id, step):
    def given():
        text = served.get(f"/api/runs/{run_id}").text
        return json.loads(text, parse_float=Decimal)["steps"][step]["value"]

    return wait_until(given)


def read_invoices(served, files=FILES):
    runs = [served.start("invoices", {"file": str(file)}) for file in files]
    return [served.settled(run_id)["run_id"] for run_id in runs]


def reviews(project):
    listed = project.cli("reviews", "--json").json["reviews"]
    return [(each["verdict"], each["value"]["customer"]) for each in listed]


def test_a_json_schema_gives_a_form_that_keeps_what_was_typed(page, served):
    run_id = settled(served, "asking")
    page.goto(f"/#/runs?run={run_id}&task=order")
    expect(control(page, "Customer")).to_have_accessible_description("Who ordered it")
    control(page, "Customer").fill(HOSTILE)
    control(page, "Total").fill("12.345.678.901.234.567.890,10")
    control(page, "Urgent").select_option("No")
    control(page, "Size").select_option("large")
    press(page, "Add Address")
    control(page, "City").fill("Ghent")
    for number, (name, count) in enumerate([("gone", "1"), ("tea", "0")]):
        press(page, "Add to Lines")
        control(page, "Name").nth(number).fill(name)
        control(page, "Count").nth(number).fill(count)
    press(page, "Remove Lines 1")
    page.get_by_label("Kind of Payment").select_option("Card")
    control(page, "Last").fill("4242")
    press(page, "Answer")
    expect(fault_of(page, "Due")).to_have_text("This is required.")
    expect(fault_of(page, "Count")).to_contain_text("1")
    assert serious_faults(page) == []
    reload_with_unsent_text(page)
    control(page, "Due").fill("2027-01-05")
    parcel = {"weight": 1, "street": "Here", "sent": "2027-01-01"}
    served.post(f"/api/runs/{run_id}/steps/parcel/answer", json={"value": parcel})
    expect(page.locator(".node", has_text="parcel")).to_contain_text("accepted")
    control(page, "Count").fill("2")
    press(page, "Answer")
    assert value_of(served, run_id, "order") == {
        "customer": HOSTILE,
        "due": "2027-01-05",
        "total": Decimal("12345678901234567890.10"),
        "urgent": False,
        "size": "large",
        "address": {"city": "Ghent"},
        "lines": [{"name": "tea", "count": 2}],
        "payment": {"by": "card", "last": 4242},
    }


def test_an_xsd_gives_a_form_whose_second_tab_is_the_xml(page, served):
    run_id = settled(served, "asking")
    page.goto(f"/#/review?run={run_id}&task=parcel")
    expect(control(page, "Weight")).to_have_accessible_description("In kilograms")
    page.get_by_label("One of").select_option("Street")
    control(page, "Street").fill("Left behind")
    page.get_by_label("One of").select_option("Locker")
    control(page, "Locker").fill("-1")
    press(page, "Answer")
    for label in ("Weight", "Sent", "Locker"):
        expect(fault_of(page, label)).not_to_be_empty()
    for label, text in {"Weight": "2,50", "Sent": "2027-01-05", "Locker": "7"}.items():
        control(page, label).fill(text)
    page.get_by_role("tab", name="Raw text").click()
    raw = page.get_by_role("textbox", name="Raw text")
    expect(raw).to_have_value(re.compile("<weight>2.50</weight>"))
    raw.fill(raw.input_value().replace("</locker>", "</lockex><tag>a</tag>"))
    press(page, "Answer")
    expect(page.locator(".question mark")).to_have_text("</lockex>")
    raw.fill(raw.input_value().replace("lockex", "locker"))
    page.get_by_role("tab", name="Form").click()
    expect(control(page, "Tag 1")).to_have_value("a")
    press(page, "Answer")
    parcel = {"sent": "2027-01-05", "weight": Decimal("2.50"), "locker": 7, "tag": ["a"]}
    assert value_of(served, run_id, "parcel") == parcel


def test_the_queue_is_worked_by_keyboard_with_the_page_beside_it(page, served, project):
    read_invoices(served)
    page.goto("/#/review")
    expect(page.locator(".run-head")).to_contain_text("2 to do")
    expect(control(page, "Customer")).to_be_focused()
    expect(page.locator(".sheet mark")).to_have_text("Estrela Print Ltd")
    control(page, "Invoice date").focus()
    expect(page.locator(".sheet mark")).to_have_text("21 Jul 2026")
    control(page, "Total").focus()
    expect(page.locator(".sheet mark")).to_have_text("$2,575.12")
    assert serious_faults(page) == []

    control(page, "Customer").focus()
    drag_over(page, served, "Cobalt Garden Centre")
    expect(control(page, "Customer")).to_have_value("Cobalt Garden Centre")
    control(page, "Invoice number").focus()
    page.locator(".sheet").click()
    page.evaluate("() => new Promise((resolve) => setTimeout(resolve))")
    expect(control(page, "Invoice number")).to_have_value("2026/5242")
    decide(page)
    expect(control(page, "Total")).to_have_value("216.35")
    assert reviews(project) == [("corrected", "Cobalt Garden Centre")]

    page.keyboard.press("Alt+U")
    expect(control(page, "Customer")).to_have_value("Cobalt Garden Centre")
    press(page, "Discard changes")
    expect(control(page, "Customer")).to_have_value("Estrela Print Ltd")
    expect(page.locator(".run-head")).to_contain_text("2 to do")
    assert reviews(project) == []
    page.keyboard.press("Alt+S")
    expect(control(page, "Total")).to_be_focused()
    decide(page)
    expect(control(page, "Customer")).to_be_focused()
    page.keyboard.press("Control+A")
    page.keyboard.type("Cobalt")
    expect(page.locator(".actions .primary")).to_be_enabled()
    page.keyboard.press("Enter")
    expect(page.locator(".empty")).to_contain_text("Nothing waits")
    assert reviews(project) == [("confirmed", "Alder Primary School"), ("corrected", "Cobalt")]

    page.get_by_role("link", name="Trends").click()
    expect(page.locator(".legend")).to_have_text(
        ["Accepted at once 100%", "Doubted 67%", "Corrected 33%"]
    )
    expect(page.locator(".ranking li")).to_have_text(["customer1"])
    assert serious_faults(page) == []


def test_quick_keys_act_on_the_record_that_was_seen(page, served, project):
    read_invoices(served, FILES[:2])
    page.goto("/#/review")
    said, button = page.get_by_role("status"), page.locator(".actions .primary")
    page.evaluate("""() => {
      const enter = {key: "Enter", ctrlKey: true};
      window.press = (key = enter) => dispatchEvent(new KeyboardEvent("keydown", key));
    }""")
    expect(button).to_be_enabled()
    said.evaluate("""(said) => {
      const note = () => (window.wasBack = !document.querySelector("[inert]"));
      new MutationObserver(note).observe(said, {childList: true});
      press(), press({code: "KeyS", altKey: true}), press({code: "KeyU", altKey: true});
    }""")
    expect(said).to_have_text("Undone.")
    assert page.evaluate("wasBack"), "it was said before the record could take a key"
    expect(button).to_be_enabled()
    expect(control(page, "Customer")).to_have_value("Estrela Print Ltd")
    assert reviews(project) == []
    # The second press comes as the next record appears.
    page.evaluate("""() => {
      const again = new MutationObserver(() => (again.disconnect(), press()));
      again.observe(document.querySelector(".beside").parentNode, {childList: true});
      press();
    }""")
    expect(control(page, "Total")).to_have_value("216.35")
    expect(button).to_be_enabled()
    held = "new KeyboardEvent('keydown', {key: 'Enter', repeat: 1, bubbles: 1, cancelable: 1})"
    assert not page.evaluate(f"document.activeElement.dispatchEvent({held})")
    assert reviews(project) == [("confirmed", "Estrela Print Ltd")]

    project.workflow("steps: [{id: go, human: Go on?}]")
    page.goto(f"/#/review?run={settled(served, 'test')}&task=go")
    control(page, "Reason, if you reject").fill("Too dear")
    decide(page)
    expect(page.locator(".question [role=alert]")).to_contain_text("Press Reject")
    press(page, "Reject")
    expect(said).to_have_text("Rejected.")


def test_xml_that_is_more_than_its_data_is_kept_as_it_was_written(page, served, project):
    written = "<p>Hi <i>a</i> and <b>1</b>.</p>"
    project.write("mixed.xsd", desk.MIXED)
    project.workflow("steps: [{id: a, prompt: Say it, schema: mixed.xsd}]")
    run_id = project.run(model=project.replies(a=[written])).run_id
    for word, text in {"Confirm": written, "Correct": f"<p><b>1</b>{written[3:]}"}.items():
        page.goto(f"/#/review?run={run_id}&task=a")
        expect(page.locator(".filling .notice")).to_contain_text("reorder")
        expect(control(page, "B 1")).to_have_accessible_description("")
        if word == "Correct":
            page.get_by_role("tab", name="Raw text").click()
            page.get_by_role("textbox", name="Raw text").fill(text)
            page.get_by_role("tab", name="Form").click()
            expect(control(page, "B 2")).to_be_visible()
            reload_with_unsent_text(page)
        press(page, word)
        expect(page.locator(".empty")).to_be_visible()
        assert project.sql("SELECT document FROM reviews ORDER BY id")[-1] == (text,)


def test_a_grounded_value_is_marked_where_it_was_taken_from(page, served, project):
    text = "Order 2\nAm 7. Mai 2014\nNet 9,50\nTotal 9,50 for two years"
    (project.folder / "a.pdf").write_bytes(pdf("A cover, with 9,50", text))
    fields = {"day": {"type": "string", "format": "date"}, "total": {"type": "number"}}
    schema = {"type": "object", "required": list(fields), "properties": fields}
    step = {"id": "a", "predecessor": "doc", "source": "doc", "prompt": "Do it", "schema": schema}
    project.workflow(f"steps: [{{id: doc, read: a.pdf}}, {json.dumps(step)}]")
    with ModelServer(wanting(day=["7. Mai 2014"], total=["9,50"])) as model:
        run_id = project.run(model="llamacpp:m", base_url=model.url).run_id
    page.goto(f"/#/review?run={run_id}&task=a")
    control(page, "Day").focus()
    expect(page.locator(".sheet mark")).to_have_text("7. Mai 2014")
    control(page, "Total").focus()
    assert_marked(page, served, "9,50", "Total 9,50 for two years", number=2)


def test_a_value_is_found_on_a_later_page_of_an_attachment(page, served, project):
    both = pdfium.PdfDocument(FILES[0])
    both.import_pages(pdfium.PdfDocument(FILES[1]))
    both.save(project.folder / "both.pdf")
    project.workflow("steps: [{id: a, prompt: Who is it?, attach: [both.pdf], schema: text}]")
    with ModelServer(lambda _: "Alder Primary School") as model:
        run_id = project.run(model="openai:m", base_url=model.url).run_id
    page.goto(f"/#/review?run={run_id}&task=a")
    expect(page.locator(".sheet mark")).to_have_text("Alder Primary School")
    expect(page.locator(".source .pager")).to_contain_text("2 of 2")


def test_no_value_is_changed_unasked_and_a_pattern_has_an_example(page):
    patterns = {
        r"^[A-Z]{2}\d{4}$": "AA1111",
        r"(INV|CN)-\d+(\.\d\d)?": "INV-111.11",
        r"\p{Lu}{2} [^0-9]": "AA A",
        r"^(?=.*x)\d$": None,
    }
    many = {name: {"type": "array"} for name in "abcdefghijklmn"}
    pair = {"type": "array", "prefixItems": [{"type": ["string", "null"]}, {"type": "string"}]}
    odd = {"day": {"type": "string", "format": "date"}, "n": {"type": "number"}, "pair": pair}
    form = form_for(Contract.load({"type": "object", "properties": many | odd}))
    given = {"a": [], "day": "", "n": " 7", "pair": ["gone", "b"], "__proto__": {"x": None}}
    page.goto("/")
    found = page.evaluate(
        """async ([patterns, form, given]) => {
          const {parse, stringify} = await import("/static/values.js");
          const {exampleOf} = await import("/static/patterns.js");
          const {editorOf, walk} = await import("/static/editors.js");
          const editor = editorOf(form, parse(given), "");
          [...walk(editor)].find(([keys]) => `${keys}` === "pair,0")[1].input.value = "";
          return [patterns.map((each) => exampleOf([each])), stringify(editor.read())];
        }""",
        [list(patterns), form, json.dumps(given)],
    )
    assert found[0] == list(patterns.values())
    assert json.loads(found[1]) == given | {"pair": [None, "b"]}


def test_two_people_do_not_overwrite_each_other(page, served, project):
    [run_id] = read_invoices(served, FILES[:1])
    page.goto("/#/review")
    control(page, "Customer").fill("Mine")
    theirs = json.dumps(desk.answers()["01-text.pdf"])
    assert project.cli("review", run_id, "record", stdin=theirs).status == 0
    reload_with_unsent_text(page)
    expect(page.locator(".question")).to_contain_text("has changed since you typed")
    press(page, "Correct")
    expect(page.locator(".question [role=alert]")).to_contain_text("someone else")
    assert reviews(project) == [("corrected", "Cobalt Garden Centre")]
    press(page, "Show it as it is now")
    expect(control(page, "Customer")).to_have_value("Cobalt Garden Centre")
    page.get_by_text("What you had typed").click()
    expect(page.locator(".question pre")).to_contain_text("Mine")


def test_a_draft_that_waits_is_answered_and_a_changed_question_is_refused(page, served, project):
    doubting = "min_confidence: 0.9\n    model: ['command:sh model.sh', human]"
    project.edit("model: command:sh model.sh", doubting, "invoices.yml")
    first, second = read_invoices(served, FILES[:2])
    page.goto("/#/review")
    control(page, "Customer").fill("Cobalt")
    press(page, "Correct")
    assert served.settled(first)["output"]["customer"] == "Cobalt"
    expect(control(page, "Total")).to_have_value("216.35")
    project.edit("Fill in", "Now fill in", "invoices.yml")
    press(page, "Confirm")
    expect(page.locator(".question [role=alert]")).to_contain_text("has changed")
    assert served.record(second)["status"] == "waiting"


def test_dropped_files_become_a_table_to_sort_filter_and_download(page, served, project):
    page.goto("/#/start?workflow=invoices")
    files = [(file.name, list(file.read_bytes())) for file in FILES] + [
        ("<img src=x onerror=alert(1)>", [0])
    ]
    dropped = page.evaluate_handle(
        """(files) => {
          const data = new DataTransfer();
          for (const [name, all] of files) data.items.add(new File([new Uint8Array(all)], name));
          return data;
        }""",
        files,
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.get_by_role("status")).to_contain_text("done")
    expect(page.locator(".run-head")).to_contain_text("3 succeeded")
    expect(page.locator("td.doubtful")).to_have_text(["Estrela Print Ltd", "216.35"])
    assert serious_faults(page) == []
    numbers = page.locator("tbody td:first-child")
    for order in (["1", "2", "3", "4"], ["3", "2", "1", "4"]):
        page.get_by_role("link", name="Confidence").click()
        expect(page.locator("[aria-sort]")).to_have_text("Confidence")
        expect(numbers).to_have_text(order)
    page.get_by_label("Confidence").select_option("below 80%")
    expect(numbers).to_have_text(["2", "1"])

    page.get_by_role("link", name="Row 1").click()
    control(page, "Customer").fill("=Cobalt")
    press(page, "Correct")
    expect(control(page, "Total")).to_have_value("216.35")
    page.go_back()
    expect(numbers).to_have_text(["2"])
    page.get_by_label("Confidence").select_option("All")
    page.get_by_label("Status").select_option("failed")
    expect(numbers).to_have_text(["4"])

    saved = {}
    for kind in ("xlsx", "csv", "jsonl"):
        with page.expect_download() as download:
            press(page, kind.upper())
        download.value.save_as(saved.setdefault(kind, project.folder / f"saved.{kind}"))
    with saved["csv"].open(encoding="utf-8-sig") as table:
        assert next(csv.DictReader(table))["customer"] == "'=Cobalt"
    assert openpyxl.load_workbook(saved["xlsx"]).active["A2"].value == "01-text.pdf"
    assert len(project.lines("saved.jsonl")) == 4


def test_a_run_starts_from_its_form_and_a_scan_is_marked_too(page, served):
    page.goto("/#/start?workflow=invoices")
    press(page, "Start run")
    expect(fault_of(page, "File")).to_have_text("This is required.")
    control(page, "File").fill(str(desk.INVOICES / "inbox/11-scan.jpg"))
    press(page, "Start run")
    expect(page.get_by_role("status")).to_contain_text("succeeded", timeout=120_000)
    page.locator(".node", has_text="record").click()
    page.locator(".task").get_by_role("link", name="Review").click()
    control(page, "Invoice number").focus()
    number = desk.answers()["11-scan.jpg"]["invoice_number"]
    expect(page.locator(".sheet mark")).to_have_text(number, timeout=120_000)


def test_runs_are_found_and_a_run_explains_itself(page, served, project):
    project.workflow("""
        steps:
          - {id: each, for_each: range(60), value: "{{ 1 / (item % 7) }}", on_error: continue}
          - {id: never, when: inputs.city == "Oslo", value: 1}
          - {id: after, predecessor: never, value: 2}
    """)
    ids = [served.settled(served.start("test", {"city": c}))["run_id"] for c in ("Ghent", "100%")]
    settled(served, "asking")
    page.goto("/")
    page.get_by_label("Status").select_option("waiting")
    expect(page.locator("tbody a b")).to_have_text(["asking"])
    page.get_by_label("Status").select_option("All")
    page.get_by_label("Search").fill("%")
    expect(page.locator("tbody code")).to_have_text(ids[1:])
    page.locator("tbody a").click()
    page.get_by_role("link", name="4 more").click()
    expect(page.locator("tbody a")).to_have_count(9)
    for step, reason in {"never": 'inputs.city == "Oslo"', "after": '"never", which'}.items():
        page.locator(".node", has_text=step).click()
        expect(page.locator(".task .empty")).to_contain_text(reason)

    page.locator(".node", has_text="each").click()
    with page.expect_download() as download:
        press(page, "Download")
    assert len(json.loads(download.value.path().read_text())) == 60
    (
        link := page.locator("tbody").get_by_role("link", name="each[45]")
    ).scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    link.click()
    expect(page.locator(".task .trail")).to_contain_text("[45]")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.locator("h3 + .take-away").get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").startswith("0.333333333333333")
    page.go_back()
    expect(link).to_be_focused()
    assert page.evaluate("scrollY") == place > 0


def test_work_in_flight_shows_its_activity_and_its_diff_until_it_is_killed(page, served, project):
    Repository(project.folder / "shop", {"price": "4\n"})
    script = "echo 5 > price; echo raising >&2; sleep 60"
    project.workflow(f"steps: [{{id: fix, for_each: '[1]', worktree: shop, script: {script}}}]")
    process = project.start("run", "--run-id", "night")
    page.goto("/#/runs?run=night")
    page.locator(".notice", has_text="Working on").get_by_role("link").click()
    expect(page.locator(".activity")).to_contain_text("raising")
    expect(page.locator(".diff ins")).to_have_text("+5")
    assert serious_faults(page) == []
    wait_until(lambda: project.sql("SELECT 1 FROM runs WHERE alive IS NOT NULL"))
    process.kill()
    expect(page.locator(".run-head")).to_contain_text("last alive")
    expect(page.locator(".run-head")).to_contain_text("its process died")
    [(until_its_heartbeat,)] = project.sql("SELECT alive - claimed FROM runs")
    assert served.get("/api/viewer/runs/night").json()["seconds"] >= round(until_its_heartbeat, 3)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_page_fits_a_phone_and_passes_axe(browser, served, project, scheme):
    (project.folder / "inbox").mkdir()
    (project.folder / "inbox/a.pdf").symlink_to(FILES[0])
    batch = project.cli("batch", "invoices.yml", "--over", "inbox", "--json").json
    run_id = batch["results"][0]["_run"]
    landmarks = {
        "runs": "table",
        f"runs?run={run_id}&task=record": ".try",
        "review": ".sheet mark",
        "batches": "table",
        f"batches?batch={batch['batch_id']}": "td.doubtful",
        "start?workflow=invoices": ".drop",
        "trends": ".chart",
        "repairs": ".lead",
    }
    with watched_page(browser, served, color_scheme=scheme, **PHONE) as page:
        for place, landmark in landmarks.items():
            page.goto(f"/#/{place}")
            expect(page.locator(landmark).first).to_be_visible()
            assert (place, serious_faults(page)) == (place, [])
