"""Reading a q that may be irrational, and weights: a list, or a formula in the columns."""

import re
from collections.abc import Container, Sequence
from typing import Any

from flint import arb, fmpq

from exactmaxent.display.result import Result
from exactmaxent.errors import InputError, clip
from exactmaxent.formula.from_sympy import from_sympy, is_sympy
from exactmaxent.formula.mistakes import is_word
from exactmaxent.formula.scope import WHERE_VALUES_GO, Scope, undefined
from exactmaxent.formula.syntax import parse
from exactmaxent.numeric import real, work_limit
from exactmaxent.numeric.arithmetic import whole_multiple
from exactmaxent.numeric.ball import DEFAULT_DIGITS, Ball, defined, exact_value
from exactmaxent.numeric.expr import Expr
from exactmaxent.numeric.precision import precision
from exactmaxent.numeric.rational import Exact
from exactmaxent.numeric.real import CHANCE, ZERO, Number, Real
from exactmaxent.problem import inputs, vectors
from exactmaxent.problem.alphabet import Alphabet, Letters, key
from exactmaxent.problem.columns import LetterColumns, on_letters
from exactmaxent.problem.law import Counts, Law, Multinomial
from exactmaxent.problem.real_law import RealLaw


def of_result(q: Any) -> Any:
    """The `p` of a projection, with its labels. Anything else is left as it is."""
    if not (isinstance(q, Result) and hasattr(type(q), "points")):
        return q
    found: Any = q
    return found.p if q.letters is None else dict(zip(q.letters, found.p, strict=True))


def weights_formula(weights: Any) -> Expr | None:
    """The formula that `weights` is, or None if it is a list. Text may be either."""
    if isinstance(weights, Expr):
        return weights
    if is_sympy(weights) and vectors.is_single(weights):
        return from_sympy(weights)
    if not isinstance(weights, str):
        return None
    try:
        return parse(weights)
    except InputError as error:
        outside = re.sub(r"\(.*\)", "", weights)
        if re.search("[,;]", outside) or not re.search(r"[^\W\deE]", weights):
            return None
        raise InputError(f"weights: {error}") from None


def refuse_formula(q: Any, parameters: Container[str] = ()) -> None:
    """Refuse a q that is one formula with a name in it, as `weights` may be."""
    if isinstance(q, str) and "=" in q:  # a label
        return
    try:
        formula = weights_formula(q)
    except InputError:  # a list, whose reader has the better message
        return
    if formula and any(name != "pi" and name not in parameters for name in formula.names()):
        raise InputError(
            f"q is the formula {clip(formula)}, but it takes one number for each letter. "
            "Give a formula as weights, in place of q."
        )


def evaluated(formula: Expr, columns: LetterColumns) -> list[Number]:
    """The value of a formula of weights at each letter."""
    for node in formula.walk():
        is_column = node.op == "name" and node.word in columns
        if (is_word(node, "pqn") and not is_column) or node.op in ("E", "Var"):
            raise InputError(
                f"weights uses {clip(node)}, but a weight cannot depend on q, on n or on the "
                "frequencies. Write it in the columns, as in exp(-x)."
            )
    size = columns.alphabet.size
    with work_limit.limited(size):
        values = Scope([ZERO] * size, columns, None).column(formula)
        for i, value in enumerate(values, 1):
            if not isinstance(value, fmpq | Real):
                raise undefined(formula, f" at letter {i}, so it is no weight")
        return [real.simplified(value) for value in values if isinstance(value, fmpq | Real)]


def _exact(entry: Any, name: str) -> Number:
    if isinstance(entry, Real):
        return entry
    if isinstance(entry, Ball) and (number := exact_value(entry)) is not None:
        return number
    remedy = f"If it has a parameter, give that a value {WHERE_VALUES_GO}."
    return inputs.exact_number(entry, name, f"Write it like 0.25, 1/3 or sqrt(2). {remedy}")[0]


def _shared(masses: list[Number]) -> list[Number]:
    """The same numbers, with one object for those that are proved equal."""
    with precision(128):
        balls = {mass: real.ball(mass) for mass in masses}
        images: dict[Number, Number] = {}
        near: list[Number] = []  # the last distinct ones, which balls do not tell apart
        for mass in sorted(balls, key=lambda mass: balls[mass].mid()):
            near = [other for other in near[-8:] if balls[other].overlaps(balls[mass])]
            equal = (other for other in near if real.simplified(mass - other) == 0)
            images[mass] = next(equal, mass)
            near += [mass] * (images[mass] is mass)
    return [images[mass] for mass in masses]


def _proportional(masses: list[Number]) -> Multinomial:
    """The law in proportion to these numbers. It is rational if their ratios are."""
    parts = [mass for mass in masses if mass != 0]
    if all(isinstance(x, Real) and x.primitive == CHANCE for x in parts):
        chances: list[Any] = parts  # of another law, whose masses show relations better
        if len({x.args[1] for x in chances}) == 1:
            masses = [x.args[0] if isinstance(x, Real) else x for x in masses]
    unit, ratios = next(mass for mass in masses if mass != 0), []
    for mass in masses:
        if not isinstance(ratio := real.simplified(mass / unit), fmpq):
            return RealLaw(_shared(masses))
        ratios.append(ratio)
    return Multinomial(tuple(whole_multiple(ratios)))


def _may_be_irrational(entries: Sequence[Any]) -> bool:
    if vectors.holds_numbers(entries):
        return False
    samples = dict(zip(map(type, entries), entries, strict=True)).values()
    return any(isinstance(x, str | Ball | Real) or is_sympy(x) for x in samples)


def _masses(entries: Sequence[Any], name: str) -> list[Number]:
    masses = [_exact(entry, f"Entry {i} of {name}") for i, entry in enumerate(entries, 1)]
    for i, mass in enumerate(masses, 1):
        if isinstance(mass, Real) and real.sign(mass) < 0:
            raise inputs.negative_entry(i, name, mass)
    return masses


def law_of_weights(entries: Sequence[Any], name: str = "weights") -> Multinomial:
    """The law in proportion to the entries."""
    kind = getattr(getattr(entries, "dtype", None), "kind", "O")
    if kind in "iu" or set(map(type, entries)) == {int}:
        return inputs.law(entries, name)
    masses = _masses(entries, name)
    # The rational ones are checked as those of any law are.
    inputs.masses([real.ONE if isinstance(mass, Real) else mass for mass in masses], name)
    return _proportional(masses)


def law_of_q(entries: Sequence[Any], expected: int | None = None, name: str = "q") -> Multinomial:
    """The law with these probabilities. They may be ratios, or counts that sum to `expected`."""
    if not _may_be_irrational(entries):
        return inputs.law(entries, name, expected)
    masses = _masses(entries, name)
    if all(isinstance(mass, fmpq) for mass in masses):
        pairs = zip(entries, masses, strict=True)
        return inputs.law([m if isinstance(x, Ball) else x for x, m in pairs], name, expected)
    law, total = law_of_weights(masses, name), real.total(masses)
    with precision(256):
        slack = arb(inputs.rounding_allowance(entries, len(entries)))
        if all(abs(real.ball(total) / wanted - 1) > slack for wanted in (1, expected or 1)):
            raise InputError(
                f"{name} sums to {real.describe(total)}, not 1. "
                f"To normalise it, {inputs.normalising(name)}."
            )
    return law


def shown(law: Law) -> tuple[Exact | Ball, ...]:
    """q for users. A ball among them stands for its exact value in another problem."""
    return tuple(
        Exact(x) if isinstance(x, fmpq) else defined(x, DEFAULT_DIGITS) for x in law.chances
    )


def counts_with_law(
    values: Any, q: Any, weights: Any
) -> tuple[Counts, Multinomial, Letters | None]:
    """Counts, the law to test them against, which may be given as expected counts, and labels."""
    if q is not None and weights is not None:
        raise InputError("q and weights both say how letters are drawn. Give one of them.")
    refuse_formula(q)
    q, weights = of_result(q), of_result(weights)
    formula = weights_formula(weights)
    values = vectors.of_letters(values, "counts")
    if formula and values.labelling is vectors.Labelling.TALLY:
        raise InputError(
            "The counts are a tally, which leaves out what it did not see, so the letters of the "
            "weights are in doubt. Give a list or a dict, with 0 for those letters."
        )
    stated = q if weights is None else None if formula else weights
    entries, seen, letters = inputs.paired(stated, values, "counts")
    counts = inputs.counts(seen, Alphabet(len(entries)))
    if formula:  # x is the labels if they are numbers, and else 1..m
        is_numeric = letters and all(isinstance(key(label), fmpq) for label in letters)
        x = letters if is_numeric else range(1, len(counts) + 1)
        entries = evaluated(formula, on_letters(x, {})[0])
    law = law_of_q(entries, sum(counts)) if weights is None else law_of_weights(entries)
    return counts, law, letters
