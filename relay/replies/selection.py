"""JMESPath with a bound on its work, as a few characters of it can describe terabytes."""

import math
from decimal import Decimal, localcontext
from functools import lru_cache
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions, signature
from jmespath.visitor import Options, TreeInterpreter

from relay.names import suggestion
from relay.numbers import JSON_NUMBER
from relay.text import clipped, read_json, value_text

_LONGEST = 2000
_DIGITS = 100
_MOST_STEPS = 2_000_000
# Work is the size of each value that is produced: a fixed allowance, and more for more input.
_FREE_WORK, _WORK_PER_INPUT = 2_000_000, 16
_PASSES_ON = {"pipe", "subexpression", "index_expression", "key_val_pair", "identity"}


class SelectionError(Exception):
    """The message is the rest of a sentence about the expression."""


def select(expression: str, value: Any) -> Any:
    return Interpreter(value).evaluate(expression)


def found(expression: str | None, value: Any) -> Any:
    """None where the expression does not fit, as a reply may stray from its manifest."""
    try:
        return select(expression, value) if expression else None
    except SelectionError:
        return None


def holds(condition: str, value: Any) -> bool:
    return bool(found(condition, value))


@lru_cache(maxsize=512)
def compiled(expression: str) -> Any:
    if len(expression) > _LONGEST:
        raise SelectionError(f"is longer than {_LONGEST} characters")
    try:
        tree = jmespath.compile(expression).parsed
    except (JMESPathError, RecursionError, ValueError) as error:
        reason = clipped(str(error).partition("\n")[0].rstrip(":"), 160)
        raise SelectionError(f"is not valid JMESPath ({reason})") from None
    nodes = [tree]
    for node in nodes:
        nodes += [child for child in node["children"] if isinstance(child, dict)]
        if node["type"] == "function_expression" and node["value"] not in _Functions.FUNCTION_TABLE:
            advice = suggestion(node["value"], list(_Functions.FUNCTION_TABLE)).rstrip(".")
            raise SelectionError(f"has no function `{clipped(node['value'])}` ({advice})")
    return tree


class _Functions(Functions):  # type: ignore[misc]
    """Functions for whole lists, and the standard ones where they would lose a number's digits."""

    @signature({"types": []})  # type: ignore[untyped-decorator]
    def _func_to_string(self, value: Any) -> str:
        return value_text(value)

    @signature({"types": []})  # type: ignore[untyped-decorator]
    def _func_to_number(self, value: Any) -> Any:
        if isinstance(value, str) and JSON_NUMBER.fullmatch(value):
            return read_json(value)
        number = super()._func_to_number(value)
        # The library takes "NaN" and "+Inf", which JSON cannot hold.
        return None if type(number) is float and not math.isfinite(number) else number

    @signature({"types": ["array-number"]})  # type: ignore[untyped-decorator]
    def _func_sum(self, numbers: list[Any]) -> Any:
        # Floats would make 0.1 and 0.2 come to 0.30000000000000004.
        with localcontext(prec=_DIGITS):
            return read_json(str(sum(Decimal(value_text(number)) for number in numbers)))

    @signature({"types": ["array-number"]})  # type: ignore[untyped-decorator]
    def _func_avg(self, numbers: list[Any]) -> Any:
        total = Decimal(value_text(self._func_sum(numbers)))
        return float(total / len(numbers)) if numbers else None

    @signature({"types": ["array"]}, {"types": ["expref"]})  # type: ignore[untyped-decorator]
    def _func_group_by(self, items: list[Any], key: Any) -> dict[str, list[Any]]:
        """An item whose key is a list is in the group of each of its values."""
        groups: dict[str, list[Any]] = {}
        for item in items:
            value = key.visit(key.expression, item)
            names = (value or [None]) if isinstance(value, list) else [value]
            for name in dict.fromkeys(map(value_text, names)):
                groups.setdefault(name, []).append(item)
        return groups

    @signature({"types": ["array"]}, {"types": ["expref"]})  # type: ignore[untyped-decorator]
    def _func_count_by(self, items: list[Any], key: Any) -> dict[str, int]:
        counts = {name: len(group) for name, group in self._func_group_by(items, key).items()}
        return dict(sorted(counts.items(), key=lambda pair: -pair[1]))

    @signature({"types": ["string", "null"]})  # type: ignore[untyped-decorator]
    def _func_lower(self, text: str | None) -> str | None:
        return text and text.lower()

    @signature({"types": ["object"]})  # type: ignore[untyped-decorator]
    def _func_items(self, members: dict[str, Any]) -> list[list[Any]]:
        return [[name, value] for name, value in members.items()]


_OPTIONS = Options(custom_functions=_Functions())


class Interpreter(TreeInterpreter):  # type: ignore[misc]
    def __init__(self, value: Any) -> None:
        super().__init__(_OPTIONS)
        self.root = value
        # The values are kept beside their sizes, so that no id is used again.
        self._sizes: dict[int, tuple[int, Any]] = {}
        self._steps = _MOST_STEPS
        self._work = _FREE_WORK + _WORK_PER_INPUT * self._size(value)

    def evaluate(self, expression: str) -> Any:
        try:
            return self.visit(self.tree(expression), self.root)
        except RecursionError:
            raise SelectionError("is nested too deeply") from None
        except (JMESPathError, TypeError, ValueError, ArithmeticError) as error:
            raise SelectionError(f"does not fit the data: {clipped(str(error), 160)}") from None

    def tree(self, expression: str) -> Any:
        return compiled(expression)

    def visit(self, node: Any, value: Any) -> Any:
        result = super().visit(node, value)
        self._steps -= 1
        self._spend(0 if node["type"] in _PASSES_ON else self._size(result))
        return result

    def visit_function_expression(self, node: Any, value: Any) -> Any:
        arguments = [self.visit(child, value) for child in node["children"]]
        if node["value"] == "join" and [type(argument) for argument in arguments] == [str, list]:
            # The one function whose result can be the product of its arguments' sizes.
            self._spend(len(arguments[0]) * len(arguments[1]))
        return self._functions.call_function(node["value"], arguments)

    def _spend(self, work: int) -> None:
        self._work -= work
        if self._work < 0 or self._steps < 0:
            raise SelectionError("needs too much time or memory")

    def _size(self, value: Any) -> int:
        """As if written out: a part that is shared counts each time."""
        if not isinstance(value, dict | list):
            return len(value) + 1 if isinstance(value, str) else 8
        if id(value) not in self._sizes:
            members = [*value, *value.values()] if isinstance(value, dict) else value
            self._sizes[id(value)] = 8 + sum(map(self._size, members)), value
        return self._sizes[id(value)][0]
