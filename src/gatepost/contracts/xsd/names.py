"""Qualified names, written `{namespace}local` as lxml and xmlschema both write them."""

from collections.abc import Mapping

XS = "http://www.w3.org/2001/XMLSchema"
XSI = "http://www.w3.org/2001/XMLSchema-instance"
XML = "http://www.w3.org/XML/1998/namespace"
XSI_TYPE = f"{{{XSI}}}type"
XSI_NIL = f"{{{XSI}}}nil"
XSI_ATTRIBUTES = frozenset(
    {XSI_TYPE, XSI_NIL, f"{{{XSI}}}schemaLocation", f"{{{XSI}}}noNamespaceSchemaLocation"}
)
SPACE = " \t\r\n"

Prefixes = Mapping[str | None, str] | Mapping[str, str]


def tag_of(namespace: str, local: str) -> str:
    return f"{{{namespace}}}{local}" if namespace else local


def local_of(tag: str) -> str:
    return tag.rpartition("}")[2]


def namespace_of(tag: str) -> str:
    return tag.rpartition("}")[0][1:]


def expand(name: str, prefixes: Prefixes) -> str:
    """`prefix:local` as a tag. It stays as it is when the prefix is not declared."""
    prefix, _, local = name.strip(SPACE).rpartition(":")
    known = {"xml": XML, "": ""} | {key or "": uri for key, uri in prefixes.items()}
    return tag_of(known[prefix], local) if prefix in known else name
