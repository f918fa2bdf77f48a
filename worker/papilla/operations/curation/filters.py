"""Conditions on photographs, such as `camera=Canon`, `size=512x512` or `dr_grade>=3`."""

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from papilla.schema.errors import Refusal
from papilla.sources.names import fold, split_name

T = TypeVar("T")

ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMBER = re.compile(r"-?\d{1,15}(\.\d+|,(?!\d{3}$)\d+)?")  # "1,234" may be thousands


def matching(
    items: Sequence[T], conditions: Sequence[str], columns: Callable[[T], Mapping[str, object]]
) -> list[T]:
    """The items that meet every condition. Letter case and the spelling of numbers are ignored."""
    if not conditions:
        return list(items)
    tests = [_parse(condition) for condition in conditions]
    known: set[str] = set()
    kept = []
    for item in items:
        cells = {fold(name).strip(): value for name, value in columns(item).items()}
        known.update(cells)
        if all(test(_value(cells.get(name))) for name, test in tests):
            kept.append(item)
    for name, _ in tests:
        if items and name not in known:
            raise Refusal(
                f"There is no column {name!r} to filter by, only: {', '.join(sorted(known))}."
            )
    return kept


def _parse(condition: str) -> tuple[str, Callable[[float | str], bool]]:
    match = re.fullmatch(r"(.+?)(!=|<=|>=|==?|<|>)(.*)", condition)
    if not match:
        raise Refusal(f"{condition!r} is not a condition, such as split=training or width>=1000.")
    name, relation, text = fold(match[1]).strip(), match[2], match[3]
    if relation not in ORDERS:
        choices = [text, *text.split(",")]
        wanted = set(map(_value, map(split_name, choices) if name == "split" else choices))
        return name, lambda value: (value in wanted) != (relation == "!=")
    bound = _value(text)
    if not isinstance(bound, float):
        raise Refusal(f"In {condition!r}, {relation} needs a number.")

    def compare(value: float | str) -> bool:
        if isinstance(value, str) and re.search(r"\d", value):
            raise Refusal(f"{condition!r} cannot compare {value!r}. Write it as a plain number.")
        return isinstance(value, float) and ORDERS[relation](value, bound)

    return name, compare


def _value(cell: object) -> float | str:
    text = "" if cell is None else fold(str(cell)).strip()
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else text
