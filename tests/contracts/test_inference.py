"""Schemas inferred from samples."""

import json
import random

import pytest

from gatepost import Contract, UsageError
from gatepost.contracts.inference import infer_schema

XSI = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
TEXTS = [
    *("", " ", "word", "true", "0", "-0", " 12 ", "007", "1.50", "9" * 30, "\u00a01", "\u0663"),
    *("2024-02-29", "2023-02-29", "0000-01-01", "2024-01-01T10:00:00Z", "10:00:00", " 2024-01-01 "),
    *("123456789012345678.123456789012345678", "a<!-- b -->c"),
]


def infer(folder, *samples):
    paths = [folder / f"sample {number}" for number in range(len(samples))]
    for path, sample in zip(paths, samples, strict=True):
        path.write_text(sample, encoding="utf-8")
    return infer_schema(paths)


def contract_of(folder, *samples):
    schema = infer(folder, *samples)
    path = folder / ("schema.xsd" if schema.startswith("<") else "schema.json")
    path.write_text(schema, encoding="utf-8")
    return Contract.load(path)


def random_xml(rng, texts, name, depth=3, declarations=""):
    names = rng.sample(["id", "a", "t:id", "f:x", "xml:lang"], rng.choice([0, 0, 1, 2]))
    start = name + declarations + "".join(f' {n}="{rng.choice(texts[:-1])}"' for n in names)
    if rng.random() < 0.1:
        return f'<{start} xsi:nil="true"/>'
    parts = [
        random_xml(rng, texts, rng.choice(["a", "b", "c", "t:a", "f:x"]), depth - 1)
        for _ in range(rng.choice([0, 0, 2, 4]) if depth else 0)
    ]
    if not parts or rng.random() < 0.15:
        parts.insert(rng.randint(0, len(parts)), rng.choice(texts))
    return f"<{start}>{''.join(parts)}</{name}>"


def random_json(rng, depth=3):
    size = rng.randint(0, 3)
    match rng.randint(0, 2) if depth else 0:
        case 1:
            return [random_json(rng, depth - 1) for _ in range(size)]
        case 2:
            return {k: random_json(rng, depth - 1) for k in rng.sample(["a", "$ref", "$id"], size)}
    return rng.choice([None, True, 1, 1.0, 2.5, "", "x"])


def test_random_xml_samples_pass_their_schema(tmp_path):
    for seed in range(200):
        rng = random.Random(seed)
        declarations = f' {XSI} xmlns:t="urn:t" xmlns:f="urn:f"' + rng.choice(
            ["", ' xmlns="urn:t"']
        )
        prefix, texts = rng.choice(["", "t:"]), [*rng.sample(TEXTS[:-1], 2), TEXTS[-1]]
        texts[-1] = rng.choice(texts)
        samples = [
            random_xml(rng, texts, prefix + rng.choice("aab"), 3, declarations) for _ in range(3)
        ]
        contract = contract_of(tmp_path, *samples)
        for sample in samples:
            assert contract.check(sample, strict=True).violations == [], seed


@pytest.mark.parametrize("text", TEXTS)
def test_an_awkward_value_passes_the_type_it_is_given(tmp_path, text):
    sample = f"<r>{text}</r>"
    assert contract_of(tmp_path, sample).check(sample).violations == []


def test_random_json_samples_pass_their_schema(tmp_path):
    for seed in range(200):
        rng = random.Random(seed)
        samples = [json.dumps(random_json(rng)) for _ in range(3)]
        contract = contract_of(tmp_path, *samples)
        assert all(contract.check(sample, strict=True) for sample in samples), seed


def test_an_xsd_holds_order_counts_and_types(tmp_path):
    full = (
        '<o id="1" rush="true"><zip>007</zip><on>2024-01-31</on>'
        '<sum unit="kg">1.5</sum><n>1</n><n>2</n></o>'
    )
    least = '<o id="2"><zip>123</zip><sum unit="g">2</sum><n>3</n></o>'
    contract = contract_of(tmp_path, full, "\ufeff" + least)

    value = {"id": 2, "zip": "123", "sum": {"unit": "g", "text": 2}, "n": [3]}
    assert contract.check(least).value == value
    for old, new in [
        (' id="1"', ""),
        ("true", "yes"),
        ("2024-01-31", "soon"),
        ("<n>2", "<n>2.5"),
        ("<zip>007</zip>", ""),
        ("<zip>007</zip>", "<zip>1</zip><zip>2</zip>"),
        ("<zip>007</zip><on>2024-01-31</on>", "<on>2024-01-31</on><zip>007</zip>"),
    ]:
        assert not contract.check(full.replace(old, new)), old


def test_recursion_and_mixed_content_reach_beyond_the_samples(tmp_path):
    contract = contract_of(tmp_path, "<s><s/></s>", "<p>a <b>b</b> c <i>d</i></p>")
    assert contract.check("<s><s><s><s/></s></s></s>")
    assert contract.check("<p><i>a</i> b <b>c</b><i>d</i></p>")


@pytest.mark.parametrize(
    ("samples", "line", "words"),
    [
        (["<a/>", "{}"], 1, "one kind"),
        (["<a/>", "<a>\n<b></a>"], 2, "broken XML"),
        (["{}", '{\n"a": x}'], 2, "broken JSON"),
        (["{}", ""], 1, "empty"),
        (["<a/>", '\n<a xmlns="urn:a"/>'], 2, "namespace"),
        (["<a/>", f'<a {XSI}>\n<b xsi:type="T"/></a>'], 2, "xsi:type"),
        (["<a/>", f'<a {XSI} xsi:nil="true">x</a>'], 1, "has content"),
    ],
)
def test_a_bad_sample_is_named_with_its_line(tmp_path, samples, line, words):
    with pytest.raises(UsageError, match=f"sample 1:{line}: .*{words}"):
        infer(tmp_path, *samples)
