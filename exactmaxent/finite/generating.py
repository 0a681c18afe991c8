"""Probabilities and means under one linear equality, from a generating function.

With P(t) = Σ w_i t^x_i and s = Σ x_i k_i, the set's weight is [t^s] P^n, and
Σ k_i weight = n w_i [t^(s - x_i)] P^(n-1). So a few adjacent coefficients of P^(n-1) give both.
"""

from collections import Counter

from flint import fmpz

from exactmaxent.budget import Cost
from exactmaxent.finite import powers
from exactmaxent.finite.route import Plan, Request, Summation, Sums, WorkingSet
from exactmaxent.finite.system import Constraint, System

METHOD = "generating-function"


def nearer_end(equality: Constraint, system: System) -> tuple[dict[int, int], int]:
    """Values x_i >= 0 and their total s, measured from the end of the range that is nearer."""
    options = []
    for row, total in (equality, equality.negated()):
        least = min(0, *row.values())
        options.append(
            (total - system.n * least, {i: row.get(i, 0) - least for i in system.letters})
        )
    total, values = min(options, key=lambda option: option[0])
    return values, total


def plan_sums(working: WorkingSet, request: Request) -> Plan[Summation] | None:
    system, law, n = working.polytope, working.law, working.n
    if not working.systems:
        return Plan(METHOD, Cost(0), lambda: Sums(fmpz(1), fmpz(0)))
    if system is None or system.inequalities or len(system.equalities) > 1:
        return None
    if not system.equalities:
        whole = fmpz(law.total)
        return Plan(METHOD, Cost(0), lambda: Sums(whole, whole, [fmpz(n * w) for w in law.weights]))
    values, total = nearer_end(system.equalities[0], system)
    terms: Counter[int] = Counter()
    for letter, value in values.items():
        if value <= total:
            terms[value] += law.weights[letter]
    cost, coefficients = powers.plan(
        terms, n - 1, {total - value for value in terms}, working.budget
    )

    def run() -> Sums:
        found = coefficients()
        shares = [
            weight * found.get(total - values[i], fmpz(0)) if weight else fmpz(0)
            for i, weight in enumerate(law.weights)
        ]
        scale = fmpz(1) if request.order else law.total_weight(n)
        return Sums(scale, sum(shares, fmpz(0)), [n * share for share in shares] * request.order)

    memory = cost.bytes + working.weight_bits * (len(values) + 4) / 2
    return Plan(METHOD, Cost(cost.seconds + request.finishing_seconds(working), memory), run)
