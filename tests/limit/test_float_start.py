"""On many letters floats give the start, and a few letters carry the certificate."""

import random
from fractions import Fraction

import pytest
from flint import arb, fmpq

import exactmaxent as em
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.limit.duality import active_set
from exactmaxent.limit.duality.certificate import certify
from exactmaxent.limit.duality.dual_function import Dual, DualFunction
from exactmaxent.numeric.precision import precision

COLUMNS = {
    "even": lambda rng, i: i,
    "heavy tail": lambda rng, i: int(rng.paretovariate(0.7)),
    "one outlier": lambda rng, i: rng.randint(-9, 9) if i else 10**6,
    "nearly constant": lambda rng, i: 10**7 + rng.randint(0, 9),
    "beyond floats": lambda rng, i: rng.randint(1, 9) * 10**400,
    "irrational": lambda rng, i: f"sqrt({i % 7})",
}


@pytest.mark.parametrize("digits", [15, 30, 80])
@pytest.mark.parametrize("kind", COLUMNS)
def test_a_start_in_floats_gives_the_digits_that_balls_alone_give(kind, digits, monkeypatch):
    rng = random.Random(f"{kind} {digits}")
    x = [COLUMNS[kind](rng, i) for i in range(200)]
    if kind == "irrational":
        where = ["E[x] == 1.5", "E[x^2] == 3"]
    else:
        draws = rng.choices(x, k=500)
        where = [f"E[x^{k}] == {Fraction(sum(d**k for d in draws), 500)}" for k in (1, 2)]
    problem = em.Problem([rng.randint(1, 99) for _ in x], x, where)
    slow = em.iprojection(problem, digits=digits + 20)
    monkeypatch.setattr(active_set, "_MANY_LETTERS", 1)
    fast = em.iprojection(problem, digits=digits)
    for a, b in zip((*fast.p, *fast.multipliers), (*slow.p, *slow.multipliers), strict=True):
        assert a.arb().overlaps(b.arb()) and a.arb().rel_accuracy_bits() > 3.32 * digits


@pytest.mark.parametrize("seed", range(20))
def test_the_certificate_holds_whichever_letters_carry_it(seed):
    """p is the minimum under the one row that is its own slope, at the multiplier 1."""
    rng = random.Random(seed)
    w, p = ([rng.randint(1, 9) for _ in range(40)] for _ in range(2))
    w, p = ([fmpq(k, sum(v)) for k in v] for v in (w, p))
    divergence = IDivergence(w)
    slopes = list(map(divergence.slope, p, w))
    level = sum(x * slope for x, slope in zip(p, slopes, strict=True))
    with precision(200):
        function = DualFunction(Dual(divergence, w, [[1] * 40, [s - level for s in slopes]], 1))
        function.telling = rng.sample(range(40), rng.randint(1, 5))
        true, size = [level.ball(), arb(1)], 10 ** rng.uniform(-40, -5)
        for _ in range(2):  # the second p is found from the first, if it is near enough
            found = certify(function, [(a + size * rng.uniform(-1, 1)).mid() for a in true])
            assert all(map(arb.contains, found.multipliers, true))
            assert all(x.overlaps(arb(y)) for x, y in zip(found.p, p, strict=True))
            assert max(map(arb.rad, found.p)) < 10**6 * size
