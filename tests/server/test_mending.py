"""Mending records from their pages, and finding what failed, in a real Chromium."""

import json

import pytest
from reportlab.pdfbase.pdfmetrics import stringWidth
from support.browser import expect, press, reload_with_unsent_text, serious_faults, watched_page
from support.documents import pdf
from support.pointing import (
    assert_marked,
    control,
    decide,
    drag_over,
    fault_of,
    middle_of,
)
from support.server import Server

import gatepost

pytestmark = pytest.mark.slow
LAPTOP = {"viewport": {"width": 1280, "height": 860}}
PHONE = {"viewport": {"width": 375, "height": 700}, "is_mobile": True, "has_touch": True}
BILL = """
    model: scripted:replies.json
    steps:
      - {id: document, read: "{{ inputs.file }}"}
      - id: record
        predecessor: document
        prompt: "Fill in: {{ document.text }}"
        votes: 2
        schema:
          type: object
          properties:
            seller: {type: string}
            code: {type: string, pattern: "^[A-Z]{2}[0-9]{3}$"}
            day: {type: string, format: date}
            total: {type: number}
            lines:
              type: array
              items:
                type: object
                properties: {item: {type: string}, count: {type: integer}, amount: {type: number}}
"""
LINES = [{"item": item, "count": 1, "amount": 150} for item in ("Desk", "Lamp", "Shelf")]
RECORD = {"seller": "Oak", "code": "AB123", "day": "2014-05-07", "total": 45, "lines": LINES}
# The other vote differs in the total, and in the last line.
OTHER = RECORD | {"total": 450, "lines": [*LINES[:2], LINES[2] | {"amount": 15}]}


def bill():
    """Return a PDF with two columns, and a name whose letters are placed one by one."""
    name = "Office Chair"
    letters = [(40 + stringWidth(name[:n], "Helvetica", 12), 640, c) for n, c in enumerate(name)]
    rows = ["From Oak and Sons of Leeds", "VAT DE 01 234", "Am 7. Mai 2014", "Due 3/4/2026"]
    rows += ["Desk 1 150.00", "Lamp 1 150.00", "Shelf 1 150.00", "Total 450.00"]
    left = [(40, 800 - 18 * n, row) for n, row in enumerate(rows)]
    right = [(400, 800, "Page one"), (400, 782, "Copy")]
    return pdf([*left, *right, *(each for each in letters if each[2] != " ")])


def run_batch(project, more=""):
    project.workflow(BILL + more)
    (project.folder / "inbox").mkdir()
    (project.folder / "inbox/a.pdf").write_bytes(bill())
    (project.folder / "inbox/b.pdf").write_bytes(b"%PDF-1.4 cut short")
    project.write("replies.json", json.dumps({"record": [json.dumps(RECORD), json.dumps(OTHER)]}))
    return project.cli("batch", "--over", "inbox", "--json").json["batch_id"]


def reviewed(project):
    return [each["value"] for each in project.cli("reviews", "--json").json["reviews"]]


def test_a_record_is_mended_from_its_page_and_nothing_typed_is_lost(browser, project):
    batch = run_batch(project)
    with Server(project.folder) as served, watched_page(browser, served, **LAPTOP) as page:
        page.goto(f"/#/batches?batch={batch}")
        expect(page.locator("td.lines")).to_contain_text("Desk · 1 · 150\nLamp · 1 · 150")
        for notes, words in zip(page.locator(".notes").all(), ["total 45", "b.pdf"], strict=True):
            expect(notes).to_contain_text(words)
            expect(notes).to_be_in_viewport(ratio=0.99)
        page.locator(".run-head").get_by_role("link", name="Review").click()

        control(page, "Count").nth(1).focus()
        assert_marked(page, served, "1", "Lamp 1")
        control(page, "Amount").nth(2).focus()
        assert_marked(page, served, "150.00", "Shelf 1")
        (seller := control(page, "Seller")).focus()
        for words in ("Oak and Sons", "Office Chair"):
            drag_over(page, served, words)
            expect(seller).to_have_value(words)
        drag_over(page, served, "of Leeds", until="VAT DE")
        expect(seller).to_have_value("of Leeds VAT DE")
        for before in ("Office Chair", "Oak and Sons"):
            page.keyboard.press("Control+z")
            expect(seller).to_have_value(before)

        (day := control(page, "Day")).focus()
        drag_over(page, served, "Total")
        expect(page.locator(".filled")).to_contain_text("is not one date")
        drag_over(page, served, "3/4/2026")
        press(page, "2026-04-03")
        expect(day).to_have_value("2026-04-03")
        drag_over(page, served, "7. Mai 2014")
        expect(day).to_have_value("2014-05-07")
        control(page, "Total").focus()
        page.mouse.dblclick(*middle_of(page, served, "450.00"))
        expect(control(page, "Total")).to_have_value("450.00")
        width = page.locator(".sheet").bounding_box()["width"]
        press(page, "Zoom in")
        assert page.locator(".sheet").bounding_box()["width"] == pytest.approx(1.5 * width, abs=30)
        assert_marked(page, served, "450.00", "Total")

        control(page, "Code").fill("ab")
        press(page, "Remove Lines 1")
        expect(page.locator("fieldset fieldset legend")).to_have_text(["Lines 1", "Lines 2"])
        decide(page)
        expect(fault_of(page, "Code")).to_contain_text("such as AA111")
        assert serious_faults(page) == []
        control(page, "Code").fill("CD456")
        expect(fault_of(page, "Code")).to_be_empty()
        reload_with_unsent_text(page)
        tinted = page.locator("fieldset fieldset", has=page.locator(".doubtful"))
        expect(tinted.get_by_label("Item")).to_have_value("Shelf")

        page.route("**/api/**", lambda route: route.abort())
        decide(page)
        expect(page.locator(".question [role=alert]")).to_contain_text("does not answer")
        page.unroute("**/api/**")
        decide(page)
        # The row that failed is next.
        expect(page.locator(".actions .primary")).to_have_text("Answer")
        page.keyboard.press("Alt+U")
        expect(control(page, "Code")).to_have_value("CD456")
        control(page, "Code").fill("CD457")
        decide(page)
        expect(page.locator(".actions .primary")).to_have_text("Answer")
        mended = {"seller": "Oak and Sons", "code": "CD457", "total": 450, "lines": LINES[1:]}
        assert reviewed(project) == [RECORD | mended]
        control(page, "Seller").fill("By hand")
        decide(page)
        page.get_by_role("link", name="See the table").click()
        expect(page.locator(".results")).to_contain_text("By hand")


def test_on_a_phone_a_tap_mends_a_record_which_comes_before_its_approval(browser, project):
    run_batch(project, '      - {id: pay, predecessor: record, human: "Pay {{ record.total }}?"}')
    with Server(project.folder) as served, watched_page(browser, served, **PHONE) as page:
        record, approval = served.get("/api/viewer/queue").json()["tasks"]
        assert (record["path"], approval["path"]) == ("record", "pay")
        page.goto(f"/#/review?run={approval['run_id']}&task=pay")
        expect(page.locator(".sheet canvas")).to_be_visible()
        control(page, "Reason, if you reject").fill("Too little")
        page.locator(".question .notice", has_text="in doubt").get_by_role("link").tap()

        expect(page.locator(".field.chosen > :is(input, textarea)")).to_be_in_viewport(ratio=1)
        control(page, "Total").tap()
        page.touchscreen.tap(*middle_of(page, served, "450.00"))
        expect(page.locator(".filled")).to_contain_text("Total: 450.00")
        control(page, "Seller").focus()
        for word, value in {"Oak": "Oak", "Sons": "Oak and Sons"}.items():
            page.locator(".source-pages").evaluate("(pages) => pages.scrollTo(0, 0)")
            page.touchscreen.tap(*middle_of(page, served, word))
            expect(control(page, "Seller")).to_have_value(value)
        assert serious_faults(page) == []
        press(page, "Correct")
        expect(page.locator(".asked")).to_contain_text("Pay 450")
        expect(page.locator(".question .notice")).to_have_count(0)
        expect(control(page, "Reason, if you reject")).to_have_value("Too little")


def test_a_wide_run_shows_what_failed_once_and_anew_after_a_resume(browser, project):
    names = [f"extract_the_invoice_part_{number}" for number in range(5)]
    steps = [{"id": name, "value": "{{ 'long ' * 250000 }}"} for name in names[:1]]
    steps += [{"id": name, "value": 1} for name in names[1:]]
    steps += [{"id": "last", "predecessor": names[4], "script": "python3 last.py"}]
    project.write("last.py", "raise KeyError('first')")
    project.run(f"steps: {json.dumps(steps)}", {"said": 'a "b"', "n": 4137}, run_id="wide")
    with Server(project.folder) as served, watched_page(browser, served, **LAPTOP) as page:
        page.goto("/")
        expect(page.locator(".inputs")).to_have_text(['a "b", n 4137', "KeyError: 'first'"])
        page.locator("tbody a").click()
        expect(page.locator(".task .notice")).to_contain_text("KeyError: 'first'")
        are_cut = "(all) => all.filter((name) => name.scrollWidth > name.clientWidth).length"
        assert page.locator(".node b").evaluate_all(are_cut) == 0
        press(page, "Resume")
        page.go_back()
        expect(page.get_by_role("dialog")).to_be_hidden()
        page.go_forward()
        expect(page.locator(".task .notice")).to_contain_text("KeyError: 'first'")
        # The page must not see the run go on, or it would ask anew for that reason.
        page.route("**/api/viewer/**", lambda route: route.abort())
        project.write("last.py", "raise KeyError('second')")
        gatepost.resume("wide")
        page.unroute("**/api/viewer/**")
        expect(page.locator(".task .notice")).to_contain_text("KeyError: 'second'")

        page.locator(".node", has_text=names[0]).click()
        with page.expect_download() as download:
            press(page, "Download")
        assert download.value.suggested_filename == "value.txt"
        assert download.value.path().read_text().startswith("long long")

        page.set_viewport_size(PHONE["viewport"])
        page.locator(".notice", has_text="Failed at").get_by_role("link").click()
        expect(page.locator(".task .notice").first).to_contain_text("second")
        expect(page.locator(".task .trail")).to_be_in_viewport()
        assert page.locator(".task").inner_text().count("KeyError: 'second'") == 1
        assert serious_faults(page) == []


def test_a_dropped_folder_keeps_the_names_inside_it(browser, project):
    project.workflow("steps: [{id: document, read: '{{ inputs.file }}'}]")
    names = ["feb/bill.txt", "jan/bill.txt"]
    for name in names:
        project.write(f"inbox/{name}", name)
    with Server(project.folder) as served, watched_page(browser, served, **LAPTOP) as page:
        page.goto("/#/start")
        box, devtools = page.locator(".drop").bounding_box(), page.context.new_cdp_session(page)
        data = {"items": [], "files": [str(project.folder / "inbox")], "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "drop"):
            event = {"type": kind, "x": box["x"] + 20, "y": box["y"] + 20, "data": data}
            devtools.send("Input.dispatchDragEvent", event)
        expect(page.locator(".notes + td")).to_have_text(names)
