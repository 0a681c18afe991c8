"""Why a polytope is empty: the constraint that fails, and a combination that proves it."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace

from flint import fmpq

from exactmaxent.errors import EmptySetError, clip
from exactmaxent.geometry.face import MANY_ROWS, clear_refutation, refutation
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.geometry.sets import Linear
from exactmaxent.numeric import linear
from exactmaxent.numeric.arithmetic import whole_multiple
from exactmaxent.numeric.precision import precision
from exactmaxent.numeric.rational import Exact
from exactmaxent.numeric.real import ZERO, Number, ball, describe, sign, simplified, total

# Exact linear programs find the range that was missed up to so many constraints, and up to this
# value of their square times the letters.
_EXPLAINED, _EXPLAINED_WORK = 40, 3 * 10**5


def _first(polytope: Polytope, count: int) -> Polytope:
    """The polytope of its first so many constraints."""
    return replace(polytope, constraints=polytope.constraints[:count])


def first_failing(polytope: Polytope, *, strictly: bool = False) -> int:
    """The index of the first constraint that cannot hold with those before it.

    Strict inequalities count as weak ones, unless `strictly` is set.
    """

    def fails(j: int) -> bool:
        part = _first(polytope, j + 1)
        return part.is_empty if strictly else not part.face.letters

    return bisect(range(len(polytope.constraints)), False, key=fails)


def _attainable(feature: Linear, given: Polytope) -> tuple[Number, Number]:
    """The least and the greatest value of a constraint's left side on a polytope."""
    values = [feature.slopes.get(i, ZERO) for i in range(given.size)]
    lowest, highest = given.cheapest(values), given.cheapest([-value for value in values])
    return linear.dot(values, lowest), linear.dot(values, highest)


def _contradiction(polytope: Polytope) -> tuple[list[Number], str]:
    """Multiples of the left sides whose sum is provably larger than the right sides allow,
    and a sentence that says so."""
    constraints, letters = polytope.constraints, polytope.support
    found = refutation(polytope.rows, polytope.signed, letters)
    multiples = [
        simplified(-y if "<" in c.relation else y) for y, c in zip(found, constraints, strict=True)
    ]
    rational = [y for y in multiples if isinstance(y, fmpq)]
    if len(rational) == len(multiples):
        multiples = list(map(fmpq, whole_multiple(rational)))
    used = [(y, c) for y, c in zip(multiples, constraints, strict=True) if sign(y)]
    shift = total(y * (c.stated - c.target) for y, c in used if c.stated is not None)
    with precision(128):
        values = (total(y * c.slopes.get(i, ZERO) for y, c in used) for i in letters)
        least = min(values, key=lambda value: ball(value).mid()) + shift
    asked = total(y * c.target for y, c in used) + shift
    if len(used) < 2 or any(c.source is None or c.stated is None for _, c in used):
        return multiples, ""
    sides = (f"{describe(y)}*({c.source.args[0]})".removeprefix("1*") for y, c in used if c.source)
    name = clip(" + ".join(sides).replace("+ -", "- "), 200)
    exactly = "" if all(c.relation == "==" for _, c in used) else "at most "
    return (
        multiples,
        f" The combination {name} is at least {describe(least)} for every distribution, "
        f"but the constraints make it {exactly}{describe(asked)}.",
    )


def _briefly(constraints: Sequence[Linear], shares: list[fmpq]) -> EmptySetError:
    pairs = list(zip(constraints, shares, strict=True))
    names = dict.fromkeys(
        str(c.source or "the bounds that the formula implies") for c, y in pairs if y
    )
    error = EmptySetError(
        f"The set is empty: no distribution meets {clip(' and '.join(names), 200)}. "
        "Choose values that can be met."
    )
    error.combination = tuple(Exact(y if "<" in c.relation else -y) for c, y in pairs)
    return error


def why_empty(polytope: Polytope) -> EmptySetError | None:
    """The error that says why a polytope without caps is empty; None if it is not."""
    if not polytope.is_empty:
        return None
    constraints, letters = polytope.constraints, polytope.support
    if polytope.face.letters:
        tight = next(constraints[j] for j in polytope.strict if j not in polytope.face.loose)
        scope = " while the impossible letters are absent" if len(letters) < polytope.size else ""
        return EmptySetError(
            f"The set is empty. {clip(tight.source or 'A strict inequality')} can hold "
            f"only with equality{scope}. Use <= or >= instead."
        )
    count = len(constraints)
    is_large = count > _EXPLAINED or (
        count >= MANY_ROWS and count**2 * len(letters) > _EXPLAINED_WORK
    )
    if is_large and (shares := clear_refutation(polytope.rows, polytope.signed, letters)):
        return _briefly(constraints, shares)
    last = first_failing(polytope)
    culprit, given = constraints[last], constraints[:last]
    low, high = _attainable(culprit, _first(polytope, last))
    stated = clip(culprit.source or "A bound that the formula implies")
    name, shift = "its left side minus its right", -culprit.target
    if culprit.source is not None and culprit.stated is not None:
        name, shift = clip(culprit.source.args[0]), culprit.stated - culprit.target
    low, high = low + shift, high + shift
    span = (
        f"ranges from {describe(low)} to {describe(high)}"
        if sign(high - low)
        else f"is {describe(low)}"
    )
    context = [" on the letters that q allows"] if len(letters) < polytope.size else []
    if given:
        context.append(
            f" given {clip(' and '.join(str(c.source or 'the formula') for c in given), 160)}"
        )
    multiples, combination = _contradiction(_first(polytope, last + 1))
    error = EmptySetError(
        f"The set is empty. {stated} cannot hold, because {name} {span}{','.join(context)}."
        f"{combination} Choose a value that can be met."
    )
    error.combination = tuple(Exact(y) if isinstance(y, fmpq) else describe(y) for y in multiples)
    return error


def nonempty(polytope: Polytope) -> Polytope:
    """The same polytope. If it is empty, raises the error that says why."""
    if (error := why_empty(polytope)) is not None:
        raise error
    return polytope
