"""Typed fields over recorded data.

An event's `data` is whatever a user logged. A field therefore never raises: a value that is missing or has another
type reads as the field's empty value. Each field also carries its part of the JSON Schema.
"""

from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, overload

T = TypeVar("T")
V = TypeVar("V", bound="View")
Schema = dict[str, Any]


class View:
    """A recorded dictionary, read through the fields that a subclass declares."""

    __slots__ = ("data",)

    def __init__(self, data: dict[str, Any]) -> None:
        self.data = data

    def has(self, field: "Field[Any]") -> bool:
        """Whether the field was recorded at all, with any value: `call.has(Http.request_body)`."""
        return field.key in self.data

    @classmethod
    def fields(cls) -> dict[str, "Field[Any]"]:
        """Return the fields of this view by key, the inherited ones first."""
        members = (member for base in reversed(cls.__mro__) for member in vars(base).values())
        return {member.key: member for member in members if isinstance(member, Field)}


class Field(property, Generic[T]):
    """One key of a view's data. The key is the attribute's name.

    It is a `property` because that is a third faster to read than a descriptor written in Python.
    """

    def __init__(self, description: str, schema: Schema) -> None:
        super().__init__(self.of)
        self.description = description
        self.schema = schema

    def __set_name__(self, owner: type[View], name: str) -> None:
        self.key = name

    if TYPE_CHECKING:

        @overload
        def __get__(self, view: None, owner: type, /) -> Self: ...
        @overload
        def __get__(self, view: View, owner: type | None = None, /) -> T: ...
        def __get__(self, view: View | None, owner: type | None = None, /) -> Self | T: ...

    def of(self, view: View) -> T:
        """Read this field from an event of any kind: `Http.url.of(event)`."""
        raise NotImplementedError


class Text(Field[str]):
    """A string, else empty."""

    def __init__(self, description: str = "", *, choices: tuple[str, ...] = ()) -> None:
        super().__init__(description, {"enum": list(choices)} if choices else {"type": "string"})

    def of(self, view: View) -> str:
        value = view.data.get(self.key)
        return value if isinstance(value, str) else ""


class Number(Field[float | None]):
    """A number, else None. Crumbs writes integers, but a user may log a float."""

    def __init__(self, description: str = "") -> None:
        super().__init__(description, {"type": "integer"})

    def of(self, view: View) -> float | None:
        value = view.data.get(self.key)
        return value if type(value) is int or type(value) is float else None


class Flag(Field[bool | None]):
    """True or False, else None."""

    def __init__(self, description: str = "") -> None:
        super().__init__(description, {"type": "boolean"})

    def of(self, view: View) -> bool | None:
        value = view.data.get(self.key)
        return value if type(value) is bool else None


class Value(Field[Any]):
    """Any JSON value as it was recorded, else None. `schema` narrows only what Crumbs itself writes."""

    def __init__(self, description: str = "", *, schema: Schema | None = None) -> None:
        super().__init__(description, schema or {})

    def of(self, view: View) -> Any:
        return view.data.get(self.key)


class Object(Field[dict[str, Any]]):
    """A dictionary, else an empty one. `values` is the schema of its values, which reading does not check."""

    def __init__(self, description: str = "", *, values: Schema | None = None) -> None:
        super().__init__(description, {"type": "object", "additionalProperties": values or True})

    def of(self, view: View) -> dict[str, Any]:
        value = view.data.get(self.key)
        return value if isinstance(value, dict) else {}


class Texts(Field[list[str]]):
    """The strings of a list."""

    def __init__(self, description: str = "") -> None:
        super().__init__(description, {"type": "array", "items": {"type": "string"}})

    def of(self, view: View) -> list[str]:
        return _items(view.data.get(self.key), str)


class Objects(Field[list[dict[str, Any]]]):
    """The dictionaries of a list."""

    def __init__(self, description: str = "") -> None:
        super().__init__(description, {"type": "array", "items": {"type": "object"}})

    def of(self, view: View) -> list[dict[str, Any]]:
        return _items(view.data.get(self.key), dict)


class Views(Field[list[V]]):
    """The dictionaries of a list, each read through a view."""

    def __init__(self, item: type[V], description: str = "") -> None:
        super().__init__(description, {"type": "array", "items": {"$ref": f"#/$defs/{item.__name__}"}})
        self.item = item

    def of(self, view: View) -> list[V]:
        return [self.item(data) for data in _items(view.data.get(self.key), dict)]


def _items(value: object, item_type: type[T]) -> list[T]:
    return [item for item in value if isinstance(item, item_type)] if isinstance(value, list) else []
