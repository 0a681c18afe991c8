"""The least of a chain's rate function on a union of polytopes: the lowest of their projections.

Each piece has one minimiser, so the minimisers on the union are among those that balls cannot tell
to be higher. A permutation of the states that keeps the chain and the set permutes the minimisers.
If it takes the ball of one such point into that of just one other, then both are minimisers or
neither is. That proves ties.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import permutations

from flint import arb, fmpq

from exactmaxent.errors import EmptySetError
from exactmaxent.geometry.linearise import polytopes
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.limit.enclosure import listing_order
from exactmaxent.limit.permutations import Symmetries
from exactmaxent.limit.perron.chain_projection import ChainProjection, chain_projection, no_path
from exactmaxent.limit.results import Point
from exactmaxent.numeric.ball import Ball
from exactmaxent.problem.markov import MarkovChain
from exactmaxent.problem.problem import Problem

_DIGITS = 60  # at which the pieces are compared
_MAX_PERMUTED = 6  # states; more are only reversed
_UNDECIDED = f"These points agree in rate to {_DIGITS} digits, but are not proved tied or distinct."


def _symmetries(problem: Problem, law: MarkovChain) -> Iterator[list[int]]:
    """Permutations of the steps that come from one of the states, and keep the problem."""
    s, of_set = law.states, Symmetries(problem.region(), law.support, list(map(fmpq, law.weights)))
    for states in permutations(range(s)) if s <= _MAX_PERMUTED else [range(s)[::-1]]:
        if of_set.holds(names := [i * s + j for i in states for j in states]):
            yield names


def _are_tied(problem: Problem, law: MarkovChain, points: Sequence[Point]) -> bool:
    balls, reached = [list(map(Ball.arb, p)) for p in points], {0}

    def near(p: list[arb]) -> list[int]:
        return [k for k, other in enumerate(balls) if all(map(arb.overlaps, p, other))]

    for names in _symmetries(problem, law):
        back = sorted(range(len(names)), key=names.__getitem__)
        if len(found := near([balls[0][i] for i in names])) == 1:
            reached.update(k for k in found if near([balls[k][i] for i in back]) == [0])
    return len(reached) == len(points)


def union_projection(problem: Problem, law: MarkovChain, digits: int) -> ChainProjection:
    """The projection on any set that is a union of polytopes once it is linearised."""
    region = problem.region()
    if region.kind == "polytope" or (pieces := polytopes(region, law.support)) is None:
        return chain_projection(problem, law, digits)
    found: dict[object, tuple[Polytope, ChainProjection]] = {}
    for piece in pieces:
        with suppress(EmptySetError):
            own = chain_projection(problem, law, _DIGITS, piece)
            exact = tuple(x.exact for x in own.p)
            found.setdefault(piece if None in exact else exact, (piece, own))
    if not found:
        raise no_path()
    ceiling = min(own.divergence.arb().upper() for _, own in found.values())
    lowest = [pair for pair in found.values() if not pair[1].divergence.arb() > ceiling]
    lowest.sort(key=lambda pair: listing_order(pair[1].p))
    first, *others = (chain_projection(problem, law, digits, piece) for piece, _ in lowest)
    first = replace(first, multipliers=(), constraints=())  # they would be those of one piece
    if not others:
        return first
    is_proved = _are_tied(problem, law, [own.p for _, own in lowest])
    return replace(
        first,
        _points=(first.p, *(other.p for other in others)),
        notes=first.notes if is_proved else (_UNDECIDED,),
        proved=is_proved,
        chain=(),
        vector=(),
    )
