"""Data that many calls of a function share, and that none of them may therefore change."""

from typing import Any, NoReturn


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise TypeError("this data is shared by the step's tasks; change a copy.deepcopy of it")


class _Dict(dict[str, Any]):
    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class _List(list[Any]):
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def read_only(data: Any) -> Any:
    """Copies and pickles of the result are plain dicts and lists again."""
    if isinstance(data, dict):
        return _Dict({key: read_only(value) for key, value in data.items()})
    return _List(map(read_only, data)) if isinstance(data, list) else data
