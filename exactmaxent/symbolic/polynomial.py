"""The polynomial whose positive root gives the multiplier of one rational constraint."""

from typing import Any

import sympy
from flint import fmpq, fmpz_poly

from exactmaxent.display.cells import Math, prose
from exactmaxent.numeric.rational import whole_multiple
from exactmaxent.symbolic.checks import require, require_identity
from exactmaxent.symbolic.derivation import Display
from exactmaxent.symbolic.setting import Setting
from exactmaxent.symbolic.typeset import broken, inline, join

_MAX_DEGREE = 200


def polynomial_form(s: Setting, terms: list[Any]) -> list[Math | Display]:
    """With rational values, the one equation is a polynomial in a power of e^λ."""
    show, (multiplier,), (value,) = s.show, s.lambdas, s.result.multipliers
    column = [row[0] for row in s.values]
    if not all(v.is_Rational for v in (*column, s.targets[s.kept[0]])):
        return []
    least = min(column)
    powers = whole_multiple(fmpq((v - least).p, (v - least).q) for v in column)
    if max(powers) > _MAX_DEGREE or value is None:
        return []
    unit = (max(column) - least) / max(powers)
    z = show.symbol("z", "z", positive=True)
    polynomial = sympy.Poly(
        sum(t.subs(multiplier, 0) * z**k for t, k in zip(terms, powers, strict=True)), z
    )
    back = polynomial.as_expr().xreplace({z: sympy.exp(unit * multiplier)}) * sympy.exp(
        least * multiplier
    )
    require_identity(back, sympy.Add(*terms), "The multiplier")
    polynomial = polynomial.primitive()[1]
    signs = [int(c) > 0 for c in polynomial.coeffs()]
    require(signs == sorted(signs, reverse=True), "The multiplier")
    parts: list[Math | Display] = [
        join("In ", inline(join("z = ", show(sympy.exp(unit * multiplier)))), " this is"),
        broken("0 &= ", show.signed([c * z**k for (k,), c in polynomial.terms()]), "."),
        prose("The signs change once, so by Descartes' rule there is one positive root."),
    ]
    for factor, _ in fmpz_poly([int(c) for c in reversed(polynomial.all_coeffs())]).factor()[1]:
        if factor.degree() <= 2 and factor[0] < 0 and factor.height_bits() < 60:
            root = max(sympy.roots(sympy.Poly([int(c) for c in reversed(factor.coeffs())], z)))
            require_identity(polynomial.as_expr().xreplace({z: root}), 0, "The multiplier")
            parts.append(join("It is ", inline(join("z = ", show(sympy.together(root)))), "."))
    return parts
