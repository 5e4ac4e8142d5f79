"""Fuzz the grammar compiler: no crash, no hang, and no sentence that the validator rejects.

python benchmarks/fuzz/grammars.py -max_total_time=90

The input's bytes choose a JSON Schema or an XSD, from the keywords that a grammar enforces.
"""

import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from xml.sax.saxutils import quoteattr

import atheris

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

with atheris.instrument_imports(include=["gatepost"]):
    import gatepost.contracts.gates.xml  # noqa: F401 (imported here so as to be instrumented)
    from gatepost import Contract, UsageError

from support.gbnf import Gbnf
from support.grammars import Lark, xsd

WORDS = ["a", "b", "", "é", "a b", '"', "\\", "<&", "\n", "root", "😀", "0"]
NUMBERS = [0, 1, -1, 2, 7, 10, 99, -100, 1000, 2**63, 0.5, -0.25, 19.99, 1e-7, 1e21]
ATOMS = ["a", "é", ".", r"\d", r"\w", r"\s", r"\S", r"\.", r"\\", '"', "<", "[a-f]", "[^a]", " "]
REPEATS = ["", "", "?", "*", "+", "{2}", "{0,3}", "{2,}"]
FORMATS = ["date", "time", "date-time", "duration", "email", "uuid", "uri", "ipv4", "hostname"]
OCCURS = [(1, 1), (0, 1), (0, "unbounded"), (2, 3), (0, 0)]
XSD_NUMBERS = ["integer", "decimal", "byte", "unsignedInt", "negativeInteger", "double"]
XSD_TEXTS = ["string", "token", "normalizedString", "NCName", "language"]
XSD_OTHERS = ["boolean", "date", "dateTime", "time", "duration", "gYear", "hexBinary", "anyURI"]


class Author:
    def __init__(self, data):
        self._data = atheris.FuzzedDataProvider(data)
        self.pick = self._data.PickValueInList

    def number(self, most):
        return self._data.ConsumeIntInRange(0, most)

    def some(self, options):
        return {key: make() for key, make in options.items() if self.number(2) == 1}

    def several(self, make):
        return [make() for _ in range(1 + self.number(2))]

    def pattern(self, depth=2):
        def piece():
            is_group = depth and self.number(4) == 1
            atom = f"({self.pattern(depth - 1)}|{self.pattern(0)})" if is_group else None
            return (atom or self.pick(ATOMS)) + self.pick(REPEATS)

        return "".join(self.several(piece))

    def sizes(self, *keys):
        return self.some(dict.fromkeys(keys, lambda: self.number(5)))

    def bounds(self, *keys):
        return self.some(dict.fromkeys(keys, lambda: self.pick(NUMBERS)))

    def json_schema(self, depth=3):
        def inner():
            return self.json_schema(depth - 1)

        match self.number(8 if depth else 4):
            case 0:
                return {"type": self.pick(["boolean", "null", ["string", "null"]])}
            case 1:
                keys = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
                return {"type": self.pick(["integer", "number"]), **self.bounds(*keys)}
            case 2:
                pattern = self.some({"pattern": lambda: f"^{self.pattern()}$"})
                return {"type": "string", **pattern, **self.sizes("minLength", "maxLength")}
            case 3:
                return {"type": "string", "format": self.pick(FORMATS)}
            case 4:
                return {"enum": self.several(lambda: self.pick([*WORDS, *NUMBERS, None, [], {}]))}
            case 5:
                lead = self.some({"prefixItems": lambda: self.several(inner)})
                sizes = self.sizes("minItems", "maxItems")
                return {"type": "array", "items": inner(), **lead, **sizes}
            case 6:
                return {"anyOf": self.several(inner)}
        fields = dict(self.several(lambda: (self.pick(WORDS), inner())))
        required = [name for name in fields if self.number(1)]
        others = self.some({"additionalProperties": lambda: self.number(1) == 1 and inner()})
        return {"type": "object", "properties": fields, "required": required, **others}

    def simple_type(self):
        match self.number(2):
            case 0:
                base = self.pick(XSD_NUMBERS)
                ends = (self.pick([f"{end}Inclusive", f"{end}Exclusive"]) for end in ("min", "max"))
                facets = self.bounds(*ends) | self.sizes("totalDigits", "fractionDigits")
            case 1:
                base = self.pick(XSD_TEXTS)
                facets = self.sizes("minLength", "maxLength") | self.some(
                    {"pattern": self.pattern, "enumeration": lambda: self.pick(WORDS)}
                )
            case _:
                base, facets = self.pick(XSD_OTHERS), {}
        inner = "".join(f"<xs:{key} value={quoteattr(str(v))}/>" for key, v in facets.items())
        restriction = f'<xs:restriction base="xs:{base}">{inner}</xs:restriction>'
        return f"<xs:simpleType>{restriction}</xs:simpleType>"

    def element(self, name, occurs="", depth=2):
        if not (depth and self.number(2)):
            return f'<xs:element name="{name}" {occurs}>{self.simple_type()}</xs:element>'
        group = self.pick(["sequence", "choice", "all"])
        names = "abc"[: self.number(3)]
        # libxml2 wrongly demands the child of an `all` that has maxOccurs="0".
        ranges = OCCURS[:2] if group == "all" else OCCURS
        children = "".join(self.element(child, self.occurs(ranges), depth - 1) for child in names)
        attribute = self.number(1) * (
            f'<xs:attribute name="a" use="{self.pick(["optional", "required"])}">'
            f"{self.simple_type()}</xs:attribute>"
        )
        content = f"<xs:{group} {self.occurs(ranges)}>{children}</xs:{group}>{attribute}"
        return (
            f'<xs:element name="{name}" {occurs}>'
            f"<xs:complexType>{content}</xs:complexType></xs:element>"
        )

    def occurs(self, ranges):
        least, most = self.pick(ranges)
        return f'minOccurs="{least}" maxOccurs="{most}"'


def check(data, folder):
    author = Author(data)
    schema = author.element("root") if author.number(1) else author.json_schema()
    try:
        contract = xsd(folder, schema) if isinstance(schema, str) else Contract.load(schema)
        gbnf, lark = contract.grammar("gbnf"), contract.grammar("lark")
    except UsageError:
        return  # The schema is not valid.
    try:
        sampler, dice = Gbnf(gbnf), Random(data)
        for sentence in (sampler.sample(dice) for _ in range(3)):
            faults = contract.check(sentence, strict=True).violations
            # A grammar starts with a comment if it leaves anything to the validator.
            assert gbnf.startswith("#") or not faults, (sentence, faults)
            # As in decoding, its budgets start anew with each reply and each token.
            assert Lark(lark).accepts(sentence, stride=4), f"llguidance refuses {sentence!r}"
    except Exception:
        print(f"The schema: {schema!r}", file=sys.stderr)
        raise


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        program, *options = sys.argv
        defaults = ["-seed=1", "-timeout=20", "-max_len=128", "-len_control=0"]
        atheris.Setup([program, *defaults, *options], lambda data: check(data, Path(scratch)))
        atheris.Fuzz()
