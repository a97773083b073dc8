"""Numbers that keep the digits they were written with."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, Self

JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")


class Number(float):
    """A float for arithmetic, whose `text` is what is sent and shown."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.text,)

    def __repr__(self) -> str:
        return self.text


# jmespath tells a number from other values by the name of its type.
Number.__name__ = "float"


def read_number(text: str) -> float:
    """Of a JSON number with a fraction or an exponent."""
    number = float(text)
    return number if repr(number) == text and "e" not in text else Number(text)


def number_text(number: float) -> str:
    """A float that nobody wrote gets no needless exponent, since many APIs cannot read one."""
    text = repr(number)
    if isinstance(number, Number) or "e" not in text or not 1e-20 < abs(number) < 1e21:
        return text
    digits = format(Decimal(text), "f")
    # Without a fraction it would be read back as a whole number, which it only comes near.
    return digits if "." in digits or int(digits) == number else f"{digits}.0"


def leaves(value: Any) -> list[Any]:
    """Every key, and every value that is no list or object."""
    found: list[Any] = []
    pending: list[Iterable[Any]] = [[value]]
    while pending:
        for item in pending.pop():
            if isinstance(item, dict):
                found += item
                pending.append(item.values())
            elif isinstance(item, list):
                pending.append(item)
            else:
                found.append(item)
    return found


def holds_float(value: Any) -> bool:
    return any(issubclass(kind, float) for kind in set(map(type, leaves(value))))


def with_decimals(value: Any) -> Any:
    """For a validator, which compares every digit of a `Decimal` but does not know `Number`."""
    if isinstance(value, Number):
        return Decimal(value.text)
    if isinstance(value, list):
        return [with_decimals(item) for item in value]
    if isinstance(value, dict):
        return {key: with_decimals(item) for key, item in value.items()}
    return value


def rounded_by_floats(value: Any) -> str | None:
    """The first number in it that a plain float would change."""
    if isinstance(value, Number):
        return value.text if Decimal(value.text) != Decimal(repr(float(value))) else None
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return next(filter(None, map(rounded_by_floats, items)), None)
