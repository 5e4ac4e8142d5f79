"""Fuzz the reply scanner: no crash, no hang, and nothing accepted that a validator rejects.

python benchmarks/fuzz/replies.py -max_total_time=90
"""

import json
import sys
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris
import jsonschema_rs
from lxml import etree

with atheris.instrument_imports(include=["gatepost"]):
    import gatepost.contracts.gates.xml
    import gatepost.contracts.xsd  # noqa: F401 (imported here so as to be instrumented)
    from gatepost import Contract

SAMPLES = Path(__file__).parents[2] / "tests/contracts/replies.jsonl"
WORDS = [
    *("```", "```json\n", "```xml\n", "<think>", "</think>", "<![CDATA[", "]]>", "<!--", "-->"),
    *("<?xml ", "?>", "<!DOCTYPE ", "&amp;", "&#", "&nbsp;", "xmlns:", "/*", "*/", "//", "\\u"),
    *("\\ud800", "True", "None", "NaN", "null", "1e999", "\x1b[0m", "\ufeff", "\r\n"),
]


def judge_of(case, folder):
    """The contract, and a test of an accepted text that owes nothing to Gatepost."""
    if case["format"] == "json":
        validator = jsonschema_rs.validator_for(case["schema"], validate_formats=True)
        return Contract.load(case["schema"]), lambda text: validator.is_valid(strict_json(text))
    path = folder / f"{case['id']}.xsd"
    path.write_text(case["schema"], encoding="utf-8")
    schema = etree.XMLSchema(file=path)
    return Contract.load(path), lambda text: schema.validate(etree.fromstring(text.encode()))


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_float=Decimal, parse_constant=refuse)


def check(contract, is_valid, reply):
    verdict, strict = contract.check(reply), contract.check(reply, strict=True)
    for one in (verdict, strict):
        assert one.ok != bool(one.violations)
        assert is_valid(one.text) if one.ok else (one.value, one.text) == (None, None)
    if verdict.ok:
        assert contract.check(verdict.text, strict=True).value == verdict.value
    if strict.ok:
        assert verdict.value == strict.value, "a clean document was read in another way"


def main(folder):
    cases = [json.loads(line) for line in SAMPLES.read_bytes().splitlines()]
    cases.append({"format": "json", "schema": {}, "reply": '[1.5, {"a": "b"}]'})
    judges = [judge_of(case, folder) for case in cases]
    # An input is one byte that picks a contract, and then the reply.
    (corpus := folder / "corpus").mkdir()
    for number, case in enumerate(cases):
        reply = case["reply"].encode(errors="replace")
        (corpus / str(number)).write_bytes(bytes([number]) + reply)
    words = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in WORDS)
    (folder / "words").write_text("".join(f'"{word}"\n' for word in words))

    def one_input(data):
        if data:
            check(*judges[data[0] % len(judges)], data[1:].decode(errors="surrogateescape"))

    program, *options = sys.argv
    inputs = [] if any(not option.startswith("-") for option in options) else [str(corpus)]
    defaults = ["-seed=1", "-timeout=10", "-max_len=2048", f"-dict={folder / 'words'}"]
    atheris.Setup([program, *defaults, *options, *inputs], one_input)
    atheris.Fuzz()


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
