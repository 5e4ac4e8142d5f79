"""XSD contracts: the verdict, its violations, the shape, and XML as data."""

from gatepost.contracts.xsd.schema import Xsd

__all__ = ["Xsd"]
