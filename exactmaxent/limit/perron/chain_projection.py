"""The least of a chain's rate function on a polytope.

Frequencies of steps are balanced if each state is left as often as it is entered. For those the
rate is D(p) = Σ p_ij log(p_ij/(p_i P_ij)), with p_i = Σ_j p_ij. They vanish between classes. On one
class, the tilted chain Q_ij = M_ij r_j/(ρ r_i) gives, since the terms in r cancel,

    D(p) = -log ρ + λ·Σ p u + Σ p_ij log(p_ij/(p_i Q_ij)).

The last sum is positive unless p is stationary for Q. So that law is the only minimiser if it meets
the constraints with complementary slackness, and if every other class has a smaller root.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from flint import arb, ctx, fmpq

from exactmaxent.budget import Cost, current
from exactmaxent.costs import FUNCTION, multiplication
from exactmaxent.errors import EmptySetError, InputError, UndecidedError
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.limit.enclosure import Enclosure
from exactmaxent.limit.perron.tilted_class import Perron, TiltedClass
from exactmaxent.limit.polytope_projection import oriented, polytope_of
from exactmaxent.limit.results import CLOSURE, Projection
from exactmaxent.numeric import linear
from exactmaxent.numeric.ball import Ball, enclose
from exactmaxent.numeric.interval_newton import refined_root
from exactmaxent.numeric.precision import bits_for, precision
from exactmaxent.numeric.real import ONE, ZERO, sign
from exactmaxent.problem.markov import MarkovChain, components, is_closed, stationary
from exactmaxent.problem.problem import Problem

METHOD = "perron"
_RATE = "I is the rate of the chain: the sum of p log(p/(p_i P)) over the steps from each state i."
_BITS = 128  # of the first proof
_TINY = 1e-6  # a guess of the rate below which it may be 0


@dataclass(frozen=True, repr=False, eq=False)
class ChainProjection(Projection):
    """A `Projection` whose `p` has the frequency of each step, and whose `divergence` is the rate.

    `chain` has the rows of the tilted chain, and `vector` its right Perron vector. Both have None
    for a state that `p` does not visit, and both are empty if projections tie.

    >>> sticky = em.Problem(chain=[[0.9, 0.1], [0.2, 0.8]], x=[0, 1], where="E[x] >= 0.6")
    >>> em.iprojection(sticky, digits=3).chain
    ((0.826, 0.174), (0.116, 0.884))
    """

    chain: tuple[tuple[Ball, ...] | None, ...] = ()
    vector: tuple[Ball | None, ...] = ()

    def _remarks(self) -> tuple[str, ...]:
        return (*self.notes, _RATE)


class _Minimum(NamedTuple):
    """`at` is None if the chain's own stationary law is the minimiser."""

    part: TiltedClass
    at: Perron | None
    repeated: Sequence[int] = ()  # rows that vanish because the binding ones do


def balanced(law: MarkovChain, polytope: Polytope) -> Polytope:
    """The frequencies in the polytope that long paths can approach."""
    return polytope.cut(law.balance())


def _own_frequencies(law: MarkovChain, letters: Sequence[int]) -> list[fmpq]:
    shares = stationary(law, letters)
    return [shares[e // law.states] * law.weights[e] / law.total for e in letters]


def _untilted(part: TiltedClass, polytope: Polytope) -> bool:
    if not is_closed(part.law, part.letters):
        return False
    p = _own_frequencies(part.law, part.letters)
    sides = (sign(linear.dot([row[e] for e in part.letters], p)) for row in polytope.rows)
    return all(s == 0 or (s > 0 and weak) for s, weak in zip(sides, polytope.signed, strict=True))


def _repeated(part: TiltedClass, polytope: Polytope, order: Sequence[int]) -> list[int]:
    """The rows that vanish at every balanced point of the class at which the earlier ones do."""
    flows = [[part.law.surplus(i).get(e, ZERO) for e in part.letters] for i in part.states]
    rows = [[polytope.rows[j][e] for e in part.letters] for j in order]
    free = set(linear.independent([*flows, *rows]))
    return [j for k, j in enumerate(order, len(flows)) if k not in free]


def _tilted(
    part: TiltedClass, polytope: Polytope, signed: Sequence[bool], guess: list[float], exact: bool
) -> _Minimum | None:
    """The minimum on one class. With `exact`, rows may depend on each other."""
    rows = range(len(signed))
    tight = sorted((j for j in rows if guess[j] or not signed[j]), key=signed.__getitem__)
    for _ in range(len(rows) + 1):
        repeated = _repeated(part, polytope, tight) if exact else []
        binding = [j for j in tight if j not in repeated]
        moved = list(guess)
        for j in repeated:  # their pull is borne by the binding rows
            moved[j] = 0.0
        if any(guess[j] for j in repeated):
            moved = part.guess([signed[j] if j in binding else None for j in rows])
        if (at := part.solved(moved, binding)) is None:
            return None
        p = part.frequencies(at)[0] if len(tight) < len(rows) else []
        slack = [j for j in binding if signed[j] and not at.tilt[j] > 0]
        broken = [j for j in rows if j not in tight and not linear.ball_dot(p, part.values(j)) > 0]
        if not slack and not broken:
            return _Minimum(part, at, repeated)
        tight = [j for j in tight if j not in slack] + broken
        guess = [a if j in tight else 0.0 for j, a in enumerate(moved)]
    return None


def _minimum(
    law: MarkovChain, polytope: Polytope, letters: Sequence[int], fixed: Sequence[int] | None
) -> _Minimum | None:
    """The proved minimum on these steps, if one class holds it. `fixed` rows are equalities."""
    signed = [weak and j not in (fixed or ()) for j, weak in enumerate(polytope.signed)]
    parts = [TiltedClass(law, steps, polytope.rows) for steps in components(law.states, letters)]
    for part in parts:
        guess, found = part.guess(signed), None
        if part.log_root(guess) > -_TINY and _untilted(part, polytope):
            found = _Minimum(part, None)
        found = found or _tilted(part, polytope, signed, guess, fixed is not None)
        at = found and (found.at or Perron((), (), arb(1), {}))
        if at and all(other.is_below(at) for other in parts if other is not part):
            return found
    return None


def _values(found: _Minimum, bits: int) -> tuple[Enclosure, list[Enclosure], dict[int, arb]]:
    """The rate; the frequencies of the steps, then their chances, then r; the multipliers."""
    part, at, _ = found
    law = part.law
    if at is None:
        own = [fmpq(law.weights[e], law.total) for e in part.letters]
        return ZERO, [*_own_frequencies(law, part.letters), *own, *[ONE] * len(part.states)], {}
    at = at.at(refined_root(part.newton(at), at.flat(), bits + 16))
    with precision(bits + 16):
        p, chances = part.frequencies(at)
        if len(part.letters) == len(part.states):  # a cycle leaves no choice
            return -at.root.log(), [*[ONE / len(p)] * len(p), *[ONE] * len(p), *at.right], at.tilt
        return -at.root.log(), [*p, *chances, *at.right], at.tilt


def no_path() -> EmptySetError:
    return EmptySetError(
        "No frequencies in the set enter each state as often as they leave it, by steps that "
        "the chain can take. So no long path has them. Loosen the constraints."
    )


def _proved(law: MarkovChain, polytope: Polytope) -> tuple[_Minimum, Sequence[int]]:
    """The minimum, and the rows whose multipliers are infinite or not unique.

    The face is slow to find on many states, and is needed only if the first attempt fails.
    """
    with precision(_BITS):
        found = _minimum(law, polytope, polytope.support, None)
    if found is not None and not polytope.strict:
        return found, ()
    if (flows := balanced(law, polytope)).is_empty:
        raise no_path()
    if found is not None:
        return found, ()
    for bits in (_BITS, 4 * _BITS):
        with precision(bits):
            if found := _minimum(law, polytope, flows.face.letters, flows.fixed):
                is_shared = any(j not in flows.fixed for j in found.repeated)
                doubted = [*found.repeated, *found.at.tilt] if is_shared and found.at else []
                return found, [*flows.fixed, *doubted] if found.at else ()
    if len(components(law.states, flows.face.letters)) > 1:
        raise UndecidedError(
            "On this set the chain falls into several classes of states, and the projection was "
            "not proved to lie in one of them: it may mix them, or not be unique. "
            "Keep to one class, or ask maxprob or expoc."
        )
    raise UndecidedError(
        "The tilted chain could not be proved: an inequality may just touch it, or the chances "
        "may be too extreme. Leave out constraints that are not needed."
    )


def path_bound(law: MarkovChain, polytope: Polytope) -> tuple[arb, arb] | None:
    """I and c such that n steps have their frequencies in the polytope with a chance <= e^(c - nI).

    That needs the tilt to cover the points that are not balanced too. None if it does not.
    """
    try:
        found = _proved(law, polytope)[0]
    except (EmptySetError, UndecidedError):
        return None
    if not set(polytope.face.letters) <= set(found.part.letters):
        return None
    if found.at is None:
        return arb(0), arb(0)
    if not all(a > 0 or j in polytope.fixed for j, a in found.at.tilt.items()):
        return None
    at = found.at.at(refined_root(found.part.newton(found.at), found.at.flat(), ctx.prec))
    return -at.root.log(), (reduce(arb.max, at.right) / reduce(arb.min, at.right)).log()


def chain_projection(
    problem: Problem, law: MarkovChain, digits: int, piece: Polytope | None = None
) -> ChainProjection:
    """The projection on the problem's set, which must be a polytope, or on one piece of it."""
    polytope, s = piece or polytope_of(problem, "The projection of a chain"), law.states
    work = 40 * len(law.support) * (len(polytope.constraints) + 1) ** 2 + 10 * s**3
    cost = Cost(work * (FUNCTION / 20 + multiplication(bits_for(digits))), s * s * 8.0 * digits)
    current().require(cost, f"The projection of a chain on {s} states to {digits} digits")
    found, unsettled = _proved(law, polytope)
    written = {j: c for j, c in enumerate(polytope.constraints) if c.source is not None}

    def compute(bits: int) -> list[Enclosure]:
        rate, entries, tilt = _values(found, bits)
        return [rate, *entries, *(oriented(tilt.get(j, ZERO), c) for j, c in written.items())]

    rate, *balls = enclose(compute, digits, scale=lambda: int(law.bits(s)), method=METHOD)
    letters, zero = found.part.letters, Ball(ZERO, digits, METHOD)
    p, chances = (dict(zip(letters, balls[k:], strict=False)) for k in (0, len(letters)))
    right = dict(zip(found.part.states, balls[2 * len(letters) :], strict=False))
    pairs = zip(written, balls[2 * len(letters) + len(right) :], strict=True)
    rows = (tuple(chances.get(i * s + j, zero) for j in range(s)) for i in range(s))
    return ChainProjection(
        (tuple(p.get(e, zero) for e in range(s * s)),),
        tuple(None if j in unsettled else a for j, a in pairs),
        rate,
        tuple(str(c.source) for c in written.values()),
        METHOD,
        (CLOSURE,) if polytope.strict else (),
        _partition=_no_partition,
        chain=tuple(row if i in found.part.states else None for i, row in enumerate(rows)),
        vector=tuple(map(right.get, range(s))),
        letters=problem.letters,
        _problem=problem,
    )


def _no_partition(_: Projection) -> Ball:
    raise InputError("A chain has a Perron root in place of a partition sum. Use derive to see it.")
