"""Plain data that is declared once, for Python, for mypy and for the API's description."""

from typing import TYPE_CHECKING, Any, dataclass_transform, get_type_hints


@dataclass_transform(kw_only_default=True)
class Fields(dict[str, Any]):
    """A dict whose keys, which a subclass annotates, can be read as attributes too."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            try:
                return self[name]
            except KeyError:
                raise AttributeError(name) from None

        @classmethod
        def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
            from typing_extensions import TypedDict

            return handler.generate_schema(TypedDict(cls.__name__, get_type_hints(cls)))
