"""The values that a sweep gives to parameters, and the problem or model at each combination."""

from collections.abc import Callable, Hashable, Mapping
from itertools import product
from math import prod
from typing import Any, TypeAlias, TypeVar

from exactmaxent.errors import InputError, clip
from exactmaxent.numeric.rational import Exact
from exactmaxent.numeric.spacing import in_column
from exactmaxent.problem import vectors
from exactmaxent.problem.inputs import exact_number
from exactmaxent.problem.parameters import blamed

MAX_POINTS = 10**6

Point: TypeAlias = dict[str, Exact | str]  # an irrational value is held as its formula
T = TypeVar("T")


def values_of(name: str, given: Any) -> list[Exact | str]:
    """One value or several. Floats on an even grid mean that grid, as they do in a column."""
    entries = [given] if vectors.is_single(given) else vectors.entries(given, clip(name))
    entries = vectors.written_out(entries, clip(name))
    if all(isinstance(entry, Hashable) for entry in entries) and (meant := in_column(entries)):
        entries = [meant[entry] for entry in entries]
    subject = f"A value of {clip(name)}"
    pairs = (exact_number(entry, subject) for entry in entries)
    return [str(formula) if formula else Exact(number) for number, formula in pairs]


def points(given: Mapping[str, Any], repeats: int = 1) -> list[Point]:
    """Every combination, with the last name varying fastest. Each is asked `repeats` times."""
    axes = [values_of(name, values) for name, values in given.items()]
    if (count := repeats * prod(map(len, axes))) > MAX_POINTS:
        raise InputError(
            f"The sweep has {clip(count)} points, and the limit is {MAX_POINTS}. Take fewer values."
        )
    return [dict(zip(given, values, strict=True)) for values in product(*axes)]


class Subjects:
    """Asks questions of a problem or a model at other values. The last one made is kept."""

    def __init__(self, subject: Any) -> None:
        self._subject = subject
        self._last: tuple[Point, Any] = {}, subject

    def ask(
        self, point: Point, question: Callable[..., T], /, *arguments: Any, **options: Any
    ) -> T:
        last = self._last  # read once, since threads share it
        if last[0] != point:
            last = self._last = point, self._subject.at(**point)
        with blamed(point):
            return question(last[1], *arguments, **options)
