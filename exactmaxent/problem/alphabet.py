"""The letters of a problem, and which of them each entry of a labelled vector belongs to.

A label names a letter by that letter's own label, or by its value in a column. Entries are taken in
order only where no label says otherwise. A vector that could be read in two ways is refused.
"""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from numbers import Number
from typing import Any, cast

from flint import fmpq

from exactmaxent.caching import cached_property
from exactmaxent.display.layout import Layout
from exactmaxent.errors import InputError, clip, quoted, unknown
from exactmaxent.numeric.reading import read_rational, to_rational
from exactmaxent.numeric.spacing import in_column
from exactmaxent.problem.vectors import Labelling, Vector, holds_numbers

Letters = tuple[Hashable, ...]

_LONG = 10**4  # a column of this many numbers is searched only if it has the first label


def key(label: Any) -> Hashable:
    """What identifies a label. 1, 1.0 and '1' are one, since a file or a flag has only text."""
    if isinstance(label, tuple):
        return tuple(map(key, label))
    with suppress(InputError):
        number = read_rational(label, "") if isinstance(label, str) else to_rational(label, "")
        if number is not None:
            return number
    return clip(label, 10**9)


def plain(labels: Any) -> Letters:
    """Labels as Python's own numbers, text and tuples, which pickle without NumPy or pandas."""

    def one(label: Any) -> Hashable:
        if isinstance(label, tuple):
            return tuple(map(one, label))
        if hasattr(label, "dtype"):  # by its text, so that a float32 keeps its shortest decimal
            convert: Any = {"f": lambda x: float(str(x)), "i": int, "u": int, "b": bool}
            return convert.get(label.dtype.kind, str)(label)  # type: ignore[no-any-return]
        return label if isinstance(label, str | Number) else str(label)

    kind = getattr(getattr(labels, "dtype", None), "kind", "O")
    return tuple(map(one, labels.astype(str) if kind in "mM" else labels))


def same_labels(first: Any, second: Any) -> bool:
    if first is second or first is None or second is None:
        return first is second
    if hasattr(first, "equals") and hasattr(second, "equals"):
        return bool(first.equals(second))
    return len(first) == len(second) and keys(plain(first)) == keys(plain(second))


def keys(values: Sequence[Any]) -> list[Hashable]:
    meant = in_column(values)
    return [meant[value] for value in values] if meant else list(map(key, values))


def _positions(values: Sequence[Any]) -> dict[Hashable, int]:
    """Nothing, if two values are the same."""
    found = {value: i for i, value in enumerate(keys(values))}
    return found if len(found) == len(values) else {}


def _is_sorted(labels: Any) -> bool:
    """Categories and bands have their own order, which pandas knows."""
    if hasattr(labels, "is_monotonic_increasing"):
        return bool(labels.is_monotonic_increasing)
    labels = plain(labels)
    try:
        return all(a < b for a, b in pairwise(labels))
    except TypeError:
        return False


def _ambiguous(name: str, cause: str) -> InputError:
    return InputError(
        f"{name} could be read in two ways: {cause}. To match by label, give it as a dict, and "
        "label the others too. To take its entries in order, give it as a list."
    )


class Alphabet:
    """`size` letters with the labels of `source`, and the values that `columns` give them.

    Where the user gave no column, the letters have the values 1..size, and `is_numbered` is set.
    """

    def __init__(
        self,
        size: int,
        source: Vector | None = None,
        columns: Sequence[Any] = (),
        is_numbered: bool = False,
    ) -> None:
        self.size, self.columns, self.is_numbered = size, columns, is_numbered
        self.source = Vector(()) if source is None else Vector((), *source[1:])

    @cached_property
    def letters(self) -> Letters | None:
        """The labels to show. Row numbers are none."""
        if isinstance(self.source.labels, Layout):
            return cast(Letters, self.source.labels)
        return plain(self.source.labels) if self.source.is_named else None

    def _by_value(self, first: Hashable) -> Iterator[dict[Hashable, int]]:
        for column in self.columns:
            if self.size > _LONG and holds_numbers(column):
                near = float(first) if isinstance(first, fmpq) else float("nan")
                if not (abs(column - near) <= 1e-6 * abs(near)).any():
                    continue
            yield _positions(column)

    def places(self, found: Vector, name: str) -> list[int] | None:
        """The letter of each entry, or None if the entries are to be taken in order.

        Each of `tables` is one way to name the letters: the first by their labels, and the others
        by a column. Those that know every label of the vector must agree.
        """
        own = self.source
        if found.labels is None or same_labels(found.labels, own.labels):
            return None
        is_default = [v.labelling is Labelling.DEFAULT for v in (found, own)]
        if is_default[0] and is_default[1]:
            return None
        labels = plain(found.labels)
        sought = keys(labels)
        skips_labels = own.labels is None or (is_default[1] and found.is_named)
        by_label = {} if skips_labels else _positions(plain(own.labels))
        tables = [by_label]
        if not is_default[0] and not (own.is_named and by_label.keys() >= set(sought)):
            if not self.is_numbered:
                tables += self._by_value(sought[0])
            elif not own.is_named:
                tables.append(self._by_number(sought, found, name))
        readings = {tuple(map(t.__getitem__, sought)) for t in tables if t.keys() >= set(sought)}
        if not readings:
            self._require_order(found, labels, tables, name)
            return None
        if len(readings) > 1:
            raise _ambiguous(name, "its labels fit the letters in more than one way")
        places = list(readings.pop())
        if places == list(range(self.size)):
            return None
        if not found.is_named and (any(is_default) or not by_label.keys() >= set(sought)):
            if len(places) == self.size:
                raise _ambiguous(name, "in order, or by its index, which gives another order")
            return None
        require_distinct(labels, name)
        return places

    def _by_number(self, sought: list[Hashable], found: Vector, name: str) -> dict[Hashable, int]:
        numbers: dict[Hashable, int] = {fmpq(i + 1): i for i in range(self.size)}
        if found.is_named and numbers.keys() >= set(sought) and fmpq(self.size) not in sought:
            raise _ambiguous(name, "its labels may count the letters from 0 or from 1")
        return numbers

    def _require_order(
        self, found: Vector, labels: Letters, tables: list[dict[Hashable, int]], name: str
    ) -> None:
        """Refuse to take in order the entries of a vector whose labels do not all name letters."""
        if found.labelling is Labelling.DEFAULT:
            return
        own, sought = self.source, keys(labels)
        binding = tables[:1] if own.labelling is not Labelling.DEFAULT else []
        if found.is_named and not self.is_numbered:
            binding += tables[1:]
        both_named = found.is_named and own.is_named
        known = next((t for t in binding if both_named or not t.keys().isdisjoint(sought)), None)
        if known is not None:
            stray = next(label for label, k in zip(labels, sought, strict=True) if k not in known)
            choices = plain(own.labels) if known is tables[0] else known
            raise InputError(f"{name}: {unknown('letter', stray, map(str, choices))}")
        has_no_order = found.labelling is Labelling.TALLY or (
            found.is_named and self.is_numbered and isinstance(sought[0], fmpq)
        )
        if has_no_order and not _is_sorted(found.labels):
            raise _ambiguous(
                name, f"its labels come in the order {clip(labels)}, but the letters have none"
            )

    def arranged(self, found: Vector, name: str, absent: int | None = None) -> Any:
        """The entries in the order of the letters. `absent` is that of a letter with none.

        A tally has 0 for what it did not see.
        """
        places = self.places(found, name)
        absent = 0 if found.labelling is Labelling.TALLY else absent
        if places is None:
            return found.entries
        if len(places) == self.size and hasattr(found.entries, "dtype"):
            return found.entries[sorted(range(self.size), key=places.__getitem__)]
        if len(places) < self.size and absent is None:
            i = min(set(range(self.size)) - set(places))
            letter = i + 1 if self.source.labels is None else plain(self.source.labels)[i]
            raise InputError(f"{name} has no entry for the letter {quoted(letter)}. Give one.")
        at = dict(zip(places, found.entries, strict=True))
        return [at.get(i, absent) for i in range(self.size)]


def require_distinct(labels: Letters, name: str) -> None:
    seen: set[Hashable] = set()
    for label, identity in zip(labels, keys(labels), strict=True):
        if identity in seen:
            raise InputError(
                f"The label {quoted(label)} occurs twice in {name}. Give each letter one entry."
            )
        seen.add(identity)


def aligned(vectors: dict[str, Vector]) -> tuple[Vector, dict[str, Any]]:
    """The vector whose labels count for most, and the entries of all in its order."""
    if all(found.labels is None for found in vectors.values()):
        return next(iter(vectors.values())), {name: v.entries for name, v in vectors.items()}
    ranks = {Labelling.NAMES: 0, Labelling.TALLY: 0, Labelling.ROWS: 1, Labelling.DEFAULT: 2}
    leader = min(vectors.values(), key=lambda v: (ranks[v.labelling], v.labels is None))
    letters = Alphabet(len(leader.entries), leader)
    return leader, {name: letters.arranged(found, name.strip()) for name, found in vectors.items()}
