"""Polynomials in a few means, multiplied out in means that are centred and uncorrelated.

Raw moments move together, so most of a box around them is empty, and a central moment is a small
difference of large terms. In the new means that cancellation is done exactly, before any interval
is evaluated.
"""

from collections.abc import Sequence
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx

from exactmaxent.formula.calculus import replaced
from exactmaxent.formula.terms import Affine, Apply, Function, Term, apply, frequency
from exactmaxent.numeric.linear import Row, are_rational, dot
from exactmaxent.numeric.real import ZERO

_MEANS = range(2, 5)
_MAX_DEGREE = 8
_MAX_LETTERS = 1000


def _as_term(polynomial: Any, variables: Sequence[Term]) -> Term:
    monomials = (
        apply(
            "mul", c, *(apply("pow", x, fmpq(k)) for x, k in zip(variables, ks, strict=True) if k)
        )
        for ks, c in polynomial.to_dict().items()
    )
    return apply("add", ZERO, *monomials)


def _polynomials(term: Term, ring: Any, found: dict[int, Any]) -> None:
    """Record the greatest parts of a term that are polynomials, by their ids."""
    if id(term) in found or not isinstance(term, Affine | Apply):
        return
    function = Function(term)
    if function.degree is not None and function.degree <= _MAX_DEGREE:
        inputs = (
            sum((ring.gen(a) * slope for a, slope in f.slopes.items()), ring.constant(f.offset))
            for f in function.inputs
        )
        found[id(term)] = function.polynomial(list(inputs))
    elif isinstance(term, Affine):
        found[id(term)] = None
    else:
        for arg in term.args:
            _polynomials(arg, ring, found)


def orthogonalised(terms: list[Term], rows: list[Row]) -> tuple[list[Term], list[Row]]:
    """The same functions of other means, if that seems to help. Mean a is the frequency a."""
    if len(rows) not in _MEANS or len(rows[0]) > _MAX_LETTERS or not are_rational(rows):
        return terms, rows
    if any(len(set(row)) <= 2 for row in rows):  # a box suits frequencies, which end at 0
        return terms, rows
    ring: Any = fmpq_mpoly_ctx.get(("z", len(rows)))
    found: dict[int, Any] = {}
    for term in terms:
        _polynomials(term, ring, found)
    if not found or any(polynomial is None for polynomial in found.values()):
        return terms, rows
    degrees = [max(own) for own in zip(*(f.degrees() for f in found.values()), strict=True)]
    if max(degrees) < 3:
        return terms, rows
    # By Gram and Schmidt, from the mean of the highest degree, which is the lowest moment.
    basis: list[Any] = [([fmpq(1)] * len(rows[0]), ring.constant(1))]
    old: dict[int, Any] = {}
    for new, a in enumerate(sorted(range(len(rows)), key=lambda a: -degrees[a])):
        row, old[a] = list(rows[a]), ring.gen(new)
        for earlier, mean in basis:
            share = dot(row, earlier) / dot(earlier, earlier)
            row = [x - share * y for x, y in zip(row, earlier, strict=True)]
            old[a] += share * mean
        basis.append((row, ring.gen(new)))
    variables, images = list(map(frequency, range(len(rows)))), [old[a] for a in sorted(old)]
    known = {key: _as_term(f.compose(*images), variables) for key, f in found.items()}
    return [replaced(term, known) for term in terms], [row for row, _ in basis[1:]]
