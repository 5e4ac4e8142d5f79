"""What a selection means, and where a form's values stand."""

import pytest

from gatepost.documents import Source
from gatepost.grounding import Grounds, SoughtValue, locate_values, readings_of

NUMBERS = {
    "EUR -5.00": ["-5.00"],
    "\u2013$1,234.50": ["-1234.50"],
    "$.50": ["0.50"],
    "No.5": ["5"],
    "1 234,5 kr": ["1234.5"],
    "1,23,456.00": ["123456.00"],
    "1.234": ["1234", "1.234"],
    "(7.10)": ["7.10", "-7.10"],
    "7,10-": ["7.10", "-7.10"],
    "PO-847": ["847"],
    "3 of 4": [],
    "two (2) years": ["2"],
    "RM12.37": ["12.37"],
    "Paid: «1.234» of 2.000,50": ["1234"],
    "2 «100.00»": ["100.00"],
    "1«5»0.00": ["150.00"],
}
DATES = {
    "2026/7/21": ["2026-07-21"],
    "21-Jul-2026": ["2026-07-21"],
    "1.2.2026 to 3.2.2026": [],
    "7. «Mai» 2014": ["2014-05-07"],
    "21.05.14": ["2014-05-21"],
    "3/4/2026": ["2026-04-03", "2026-03-04"],
    "«3/4/2026», due 4/28/2026": ["2026-03-04"],
    "Total": [],
}


@pytest.mark.parametrize(
    ("kind", "cases"), [("number", NUMBERS), ("date", DATES), ("currency", {"5 «€»": ["EUR"]})]
)
def test_a_selection_is_read_in_its_context_and_never_guessed(kind, cases):
    def read(marked):
        text = marked.replace("«", "").replace("»", "")
        span = (marked.index("«"), marked.index("»") - 1) if "«" in marked else (0, len(text))
        return sorted(readings_of(Grounds(Source(text)), kind, span))

    assert {text: read(text) for text in cases} == {t: sorted(all) for t, all in cases.items()}


def test_a_value_is_placed_on_its_own_line_and_half_a_value_is_no_error():
    text = "Page one, VAT DE 01 234\nDesk 1 150.00\nChair 1 150.00"
    values = [
        SoughtValue(("lines", 0, "item"), "text", "Chair"),
        SoughtValue(("lines", 0, "count"), "number", "1"),
        SoughtValue(("lines", 0, "amount"), "number", "150"),
        SoughtValue(("total",), "number", "1e"),
        SoughtValue(("day",), "date", "2026-13-45"),
    ]
    chair = text.index("Chair")
    spans = [(chair, chair + 5), (chair + 6, chair + 7), (chair + 8, chair + 14), None, None]
    assert locate_values(Grounds(Source(text)), values) == spans


@pytest.mark.parametrize(
    "marked",
    [
        "«Acid 100ml» «100» Stk 1,00 «100,00»\nSalt 1 Stk 100,00",
        "«Acid 100ml»\n«100» Stk 1,00 «100,00»",
        "«100» x «Acid 100ml» «100,00»",
    ],
)
def test_the_values_of_one_line_get_places_of_their_own(marked):
    text = marked.replace("«", "").replace("»", "")
    fields = [("item", "text", "Acid 100ml"), ("count", "number", "100"), ("sum", "number", "100")]
    values = [SoughtValue(("lines", 0, name), kind, value) for name, kind, value in fields]
    for start, end in sorted(locate_values(Grounds(Source(text)), values), reverse=True):
        text = f"{text[:start]}«{text[start:end]}»{text[end:]}"
    assert text == marked
