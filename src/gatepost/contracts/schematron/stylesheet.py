"""A file of rules as one stylesheet that needs no other file.

Saxon is allowed to open nothing, so whatever the rules name in their folder is read here.
"""

import re
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote, urlsplit

from lxml import etree

from gatepost._errors import SchemaError
from gatepost.contracts.schematron.compiling import SCH, XSL, compiled

_LOOK_UP = re.compile(r"""(?<![\w:.-])(?:fn:)?(?:document|doc)\(\s*(['"])([^'"]*)\1\s*\)""")
_EXPRESSIONS = ("select", "test", "match", "use")
_PARSER = etree.XMLParser(resolve_entities="internal", no_network=True, huge_tree=True)


class Stylesheet:
    """Raises `SchemaError`."""

    def __init__(self, path: Path) -> None:
        self._folder = path.resolve().parent
        self._hash = sha256()
        self._open: list[Path] = []
        self.documents: dict[str, str] = {}
        """The files that it looks values up in, by the parameter that stands for each."""
        self._parameters: dict[Path, str] = {}
        root = self._read(path)
        if root.tag == f"{SCH}schema":
            root = compiled(self._with_includes(root, path), path)
        elif root.tag not in (f"{XSL}stylesheet", f"{XSL}transform"):
            raise SchemaError("this is neither ISO Schematron nor its compiled XSLT", file=path)
        self._bundle(root, path)
        for name in self.documents:
            etree.SubElement(root, f"{XSL}param", name=name)
        self.text = etree.tostring(root, encoding="unicode")
        self.fingerprint = self._hash.hexdigest()

    def _read(self, path: Path) -> etree._Element:
        try:
            root = etree.fromstring(path.read_bytes(), _PARSER)
        except OSError as error:
            raise SchemaError(f"cannot be read: {error.strerror}", file=path) from None
        except etree.XMLSyntaxError as error:
            raise SchemaError(
                f"this is not XML: {error.msg}", file=path, line=error.lineno
            ) from None
        self._hash.update(etree.tostring(root))
        return root

    def _beside(self, file: Path, reference: str) -> Path:
        address = urlsplit(reference)
        target = (file.parent / unquote(address.path) if address.path else file).resolve()
        if address.scheme or address.netloc or not target.is_relative_to(self._folder):
            message = f'rules may read only files in their own folder, and not "{reference}"'
            raise SchemaError(f"{message}; copy it there", file=file)
        return target

    def _included(self, file: Path, reference: str) -> tuple[etree._Element, Path]:
        """The caller pops `_open` when it is done with the file."""
        if (target := self._beside(file, reference)) in self._open:
            raise SchemaError(f'"{reference}" includes itself', file=file)
        self._open.append(target)
        return self._read(target), target

    def _with_includes(self, root: etree._Element, file: Path) -> etree._Element:
        for include in root.xpath(
            ".//s:include | .//s:extends[@href]", namespaces={"s": SCH[1:-1]}
        ):
            reference = include.get("href", "")
            part, target = self._included(file, reference)
            if fragment := urlsplit(reference).fragment:
                if not (named := part.xpath("//*[@id = $id]", id=fragment)):
                    raise SchemaError(f'"{reference}" names no element', file=file)
                part = named[0]
            part = self._with_includes(part, target)
            self._open.pop()
            for each in [part] if include.tag == f"{SCH}include" else list(part):
                include.addprevious(each)
            include.getparent().remove(include)
        return root

    def _bundle(self, root: etree._Element, file: Path) -> None:
        for element in root.iter(f"{XSL}*"):
            for name in filter(element.get, _EXPRESSIONS):
                text = _LOOK_UP.sub(lambda m: self._parameter(file, m[2]), element.get(name, ""))
                element.set(name, text)
            if element.tag in (f"{XSL}include", f"{XSL}import"):
                part, target = self._included(file, element.get("href", ""))
                self._bundle(part, target)
                self._open.pop()
                content = b64encode(etree.tostring(part)).decode()
                element.set("href", f"data:application/xml;base64,{content}")

    def _parameter(self, file: Path, reference: str) -> str:
        if (target := self._beside(file, reference)) not in self._parameters:
            name = self._parameters[target] = f"gatepost-file-{len(self._parameters)}"
            self.documents[name] = etree.tostring(self._read(target), encoding="unicode")
        return f"${self._parameters[target]}"
