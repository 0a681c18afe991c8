"""What a careful user would write without exactmaxent. Values x and weights w are whole."""

from fractions import Fraction
from math import factorial, prod

import cvxpy
import ebal
import entropy_pooling
import mpmath
import numpy as np
from flint import arb, arb_poly, ctx, fmpq, fmpz, fmpz_poly
from scipy import optimize, sparse, stats


def polynomial(w, x):
    coefficients = [0] * (max(x) - min(x) + 1)
    for weight, value in zip(w, x, strict=True):
        coefficients[value - min(x)] += weight
    return fmpz_poly(coefficients)


def expoc_by_power(w, x, n, total):
    power = polynomial(w, x) ** (n - 1)
    shares = [a * power[total - (n - 1) * min(x) - b] for a, b in zip(w, x, strict=True)]
    return [fmpq(share, sum(shares)) for share in shares]


def _rows(n, total):
    """For x = 1..4: each n1, with the range of n2 that leaves n3 and n4 nonnegative."""
    spare = 4 * n - total  # 3 n1 + 2 n2 + n3
    for a in range(spare // 3 + 1):
        yield a, max(0, spare - n - 2 * a), (spare - 3 * a) // 2 + 1, spare - 3 * a


def expoc_by_floats(w, n, total):
    blocks = []
    for a, low, high, rest in _rows(n, total):
        b = np.arange(low, high)
        blocks.append(np.column_stack([np.full_like(b, a), b, rest - 2 * b, n - a - rest + b]))
    types = np.concatenate(blocks)
    logs = stats.multinomial.logpmf(types, n, np.array(w) / sum(w))
    weights = np.exp(logs - logs.max())
    return weights @ types / weights.sum() / n


def expoc_by_fractions(w, n, total):
    q = [Fraction(weight, sum(w)) for weight in w]
    mass, sums = 0, [0] * 4
    for a, low, high, rest in _rows(n, total):
        for b in range(low, high):
            counts = a, b, rest - 2 * b, n - a - rest + b
            ways = factorial(n) // prod(map(factorial, counts))
            weight = ways * prod(p**k for p, k in zip(q, counts, strict=True))
            mass += weight
            sums = [s + k * weight for s, k in zip(sums, counts, strict=True)]
    return [s / mass / n for s in sums]


def maxprob_by_milp(w, rows, n, totals):
    """Each count is whole, and the sum of n unit steps with falling gains."""
    m = len(w)
    gains = np.log(np.array(w)[:, None] / np.arange(1, n + 1)).ravel()
    link = sparse.hstack([sparse.eye(m), -sparse.kron(sparse.eye(m), np.ones((1, n)))])
    moments = sparse.hstack([np.array([[1] * m, *rows]), sparse.csr_matrix((1 + len(rows), m * n))])
    targets = [0] * m + [n, *totals]
    found = optimize.milp(
        np.concatenate([np.zeros(m), -gains]),
        constraints=optimize.LinearConstraint(sparse.vstack([link, moments]), targets, targets),
        integrality=[1] * m + [0] * (m * n),
        bounds=optimize.Bounds(0, [n] * m + [1] * (m * n)),
        options={"mip_rel_gap": 0},
    )
    return tuple(round(k) for k in found.x[:m])


def projection_by_findroot(w, rows, means, digits):
    with mpmath.workdps(digits + 5):
        centres = [mpmath.mpf(c.numerator) / c.denominator for c in means]

        def tilted(multipliers):
            weights = [
                a * mpmath.exp(mpmath.fdot(multipliers, u)) for a, *u in zip(w, *rows, strict=True)
            ]
            mass = mpmath.fsum(weights)
            return [weight / mass for weight in weights]

        def residuals(*multipliers):
            p = tilted(multipliers)
            return [mpmath.fdot(p, row) - c for row, c in zip(rows, centres, strict=True)]

        if len(rows) == 1:
            return tilted([mpmath.findroot(lambda a: residuals(a)[0], 0, maxsteps=100)])
        return tilted(list(mpmath.findroot(residuals, [0] * len(rows), maxsteps=100)))


def tail_by_power(w, x, n, total):
    coefficients = (polynomial(w, x) ** n).coeffs()
    return fmpq(sum(coefficients[total - n * min(x) :]), fmpz(sum(w)) ** n)


def box_by_poisson_series(w, n, most):
    """P(every count <= most), with enough precision for 15 digits of its complement."""
    with ctx.workprec(100):
        product = arb_poly([1])
        for weight in w:
            rate = arb(n) * weight / sum(w)
            terms = [(-rate).exp()]
            for k in range(1, most + 1):
                terms.append(terms[-1] * rate / k)
            product *= arb_poly(terms)
        return product[n] * arb(n + 1).gamma() * arb(n).exp() / arb(n) ** n


def projection_by_ebal(q, rows, means):
    """The letters are the controls, and two treated units carry the means."""
    features = np.vstack([np.column_stack(rows), means, means])
    treated = np.arange(len(features)) >= len(q)
    solver = ebal.ebal_bin(constraint_tolerance=1e-10, print_level=-1, PCA=False)
    return solver.ebalance(treated.astype(int), features, features[:, 0], base_weight=q)["w"][:-2]


def projection_by_ebal_core(q, rows, means):
    """Its solver alone, without the regression that its public method goes on to fit."""
    solver = ebal.ebal_bin(constraint_tolerance=1e-10, print_level=-1)
    solver.coefs = np.zeros(1 + len(rows))
    return solver._eb(np.array([1, *means]), np.column_stack([np.ones(len(q)), *rows]), q)


def projection_by_pooling(q, rows, means):
    matrix = np.vstack([np.ones(len(q)), *rows])
    return entropy_pooling.ep(q[:, None], matrix, np.array([1, *means])[:, None]).ravel()


def projection_by_cvxpy(q, rows, means, inequalities=False):
    p, matrix = cvxpy.Variable(len(q)), np.array(rows, dtype=float)
    scales = np.abs(matrix).max(axis=1)
    gap = (matrix / scales[:, None]) @ p - np.array(means, dtype=float) / scales
    sides = [cvxpy.sum(p) == 1, gap >= 0 if inequalities else gap == 0]
    cvxpy.Problem(cvxpy.Minimize(cvxpy.sum(cvxpy.rel_entr(p, q))), sides).solve()
    return p.value


def projection_by_slsqp(w, curve):
    """The best of 100 random starts."""
    q, starts = np.array(w) / sum(w), np.random.default_rng(0).dirichlet(np.ones(len(w)), 100)
    sides = [{"type": "eq", "fun": lambda p: p.sum() - 1}, {"type": "eq", "fun": curve}]
    runs = (
        optimize.minimize(
            lambda p: p @ np.log(p / q),
            start,
            jac=lambda p: np.log(p / q) + 1,
            method="SLSQP",
            bounds=[(1e-12, 1)] * len(w),
            constraints=sides,
        )
        for start in starts
    )
    return min(run.fun for run in runs if run.success)


def lprojection_by_cvxpy(r, rows, means):
    import cvxpy

    p = cvxpy.Variable(len(r))
    sides = [cvxpy.sum(p) == 1, rows @ p == means]
    cvxpy.Problem(cvxpy.Minimize(-r @ cvxpy.log(p)), sides).solve("CLARABEL")
    return p.value
