"""Real functions of the frequencies p, in the form that engines evaluate.

A term is a constant, an affine function of p, or an operation on terms. `apply` folds constants
and keeps affine functions affine, so a constraint is seen to be linear however it was written.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

from flint import arb, fmpq

from exactmaxent.formula import ranges
from exactmaxent.formula.comparisons import SIGNS
from exactmaxent.formula.evaluator import Evaluator
from exactmaxent.formula.operators import OPERATORS, arithmetic
from exactmaxent.formula.ranges import Range
from exactmaxent.formula.values import Special, Value, ball
from exactmaxent.numeric import real
from exactmaxent.numeric.expr import Computed
from exactmaxent.numeric.real import ONE, ZERO, Number, Real
from exactmaxent.numeric.work_limit import spend

T = TypeVar("T")

_MAX_POLYNOMIAL_DEGREE = 40
_EXACT, _BALLS, _RANGES, _RING = map(arithmetic, ("exact", "ball", "range", "ring"))


class Affine(Computed):
    """offset + Σ slopes[i] p_i: a mean, written out over the letters."""

    __match_args__ = ("slopes", "offset")
    op = "affine"

    def __init__(self, slopes: Mapping[int, Number], offset: Number = ZERO) -> None:
        self.slopes, self.offset = slopes, offset

    def __reduce__(self) -> tuple[Any, ...]:
        return Affine, (self.slopes, self.offset)

    def at(self, counts: Sequence[int | Number], n: int) -> Number:
        """The value at the frequencies counts / n."""
        scaled = real.total(slope * counts[i] for i, slope in self.slopes.items() if counts[i])
        return scaled / n + self.offset

    def ball(self, p: Sequence[arb | fmpq]) -> arb:
        return sum(
            (real.ball(slope) * p[i] for i, slope in self.slopes.items()), real.ball(self.offset)
        )

    def is_rational(self) -> bool:
        return all(isinstance(value, fmpq) for value in (self.offset, *self.slopes.values()))


class Apply(Computed):
    """An operator without a definition, applied to terms of which some depend on p."""

    args: tuple["Term", ...]

    def __init__(self, op: str, args: tuple["Term", ...]) -> None:
        self.op, self.args = op, args

    def __reduce__(self) -> tuple[Any, ...]:
        return Apply, (self.op, self.args)


Term: TypeAlias = Number | Special | Affine | Apply


def frequency(letter: int) -> Affine:
    return Affine({letter: ONE})


def is_constant(term: Term) -> bool:
    return not isinstance(term, Affine | Apply)


def summands(term: Term) -> Sequence[Term]:
    return term.args if isinstance(term, Apply) and term.op == "add" else [term]


def _sum(terms: Sequence[Term]) -> Term:
    slopes: dict[int, list[Number]] = {}
    offsets: list[Number] = []
    rest: list[Term] = []
    pending = list(terms)
    for term in pending:
        if isinstance(term, Apply) and term.op == "add":
            pending += term.args
        elif isinstance(term, Affine):
            offsets.append(term.offset)
            for i, slope in term.slopes.items():
                slopes.setdefault(i, []).append(slope)
        elif isinstance(term, fmpq | Real):
            offsets.append(term)
        else:
            rest.append(term)
    affine = Affine(
        {i: real.bounded(real.total(parts)) for i, parts in slopes.items()},
        real.bounded(real.total(offsets)),
    )
    return Apply("add", (affine, *rest)) if rest else affine


def _product(factors: Sequence[Term]) -> Term:
    numbers = [factor for factor in factors if isinstance(factor, fmpq | Real)]
    rest = [factor for factor in factors if not isinstance(factor, fmpq | Real)]
    scale = real.product(numbers)
    match rest:
        case [Affine(slopes, offset)]:
            scaled = {i: real.bounded(scale * slope) for i, slope in slopes.items()}
            return Affine(scaled, scale * offset)
        case [Apply("add", args)] if real.sign(scale):
            return _sum([apply("mul", scale, arg) for arg in args])
        case [Apply("mul", args)]:
            return _product([scale, *args])
    return Apply("mul", (scale, *rest))


def apply(op: str, *args: Term) -> Term:
    """Any operator of the table, applied to terms."""
    spend()
    operator = OPERATORS[op]
    if operator.definition:
        return cast(Term, operator.definition(apply, *args))
    if all(map(is_constant, args)):
        return operator.exact(*args)
    if op == "add":
        return _sum(args)
    if op == "mul":
        return _product(args)
    if op == "pow" and isinstance(args[1], fmpq) and args[1] == 1:
        return args[0]
    if op == "log" and (divisor := _divisor(args[0])) is not None:
        return apply("neg", Apply(op, (divisor,)))  # so that 0 log(1/0) is 0, like 0 log 0
    return Apply(op, args)


def _divisor(term: Term) -> Term | None:
    """An affine A, if the term is written as a constant multiple of 1/A."""
    match term:
        case Apply("inv", (Affine() as divisor,)):
            return divisor
        case Apply("mul", (fmpq() | Real() as scale, Apply("inv", (Affine() as divisor,)))):
            return apply("mul", 1 / scale, divisor) if real.sign(scale) else None
    return None


def minus(left: Term, right: Term) -> Term:
    if isinstance(left, Affine) and isinstance(right, fmpq):  # the slopes need no copy
        return Affine(left.slopes, real.bounded(left.offset - right))
    return apply("add", left, apply("mul", -ONE, right))


def _factors(term: Term) -> Sequence[Term]:
    return term.args if isinstance(term, Apply) and term.op == "mul" else [term]


def _multiple(term: Term) -> tuple[int, Number] | None:
    """i and a, if the term is a p_i."""
    if isinstance(term, Affine) and len(term.slopes) == 1 and term.offset == 0:
        return next(iter(term.slopes.items()))
    return None


def _has_awkward_log(term: Term) -> bool:
    """Whether it has the logarithm of a quotient, or a power of a logarithm."""
    return any(
        inner.op == {"log": "inv", "pow": "log"}[outer.op]
        for outer in (term.walk() if isinstance(term, Apply) else ())
        if outer.op in ("log", "pow")
        for inner in outer.walk()
    )


def product_with_logs(factors: Sequence[Term]) -> Term:
    """The product. If it is like p_i log(a/p_i) or p_i log² p_i, it is 0 where p_i is."""
    for k, factor in enumerate(factors):
        others = [*factors[:k], *factors[k + 1 :]]
        if (share := _multiple(factor)) and any(map(_has_awkward_log, others)):
            return apply("weigh", frequency(share[0]), apply("mul", share[1], *others))
    return apply("mul", *factors)


def with_relative(term: Term) -> Term:
    """The term, with c p_i log(b p_i) in the form that entropies and divergences have."""
    factors = [term]
    for _ in range(3):  # as deep as c*(p*log2(p)) is nested
        factors = [x for f in factors for x in _factors(f)]
    scales = [factor for factor in factors if isinstance(factor, fmpq | Real)]
    rest = [factor for factor in factors if not isinstance(factor, fmpq | Real)]
    match rest:
        case [Affine() as outer, Apply("log", (inner,))] | [Apply("log", (inner,)), outer]:
            a, b = _multiple(outer), _multiple(inner)
            if a and b and a[0] == b[0] and real.sign(b[1]) > 0:
                return apply("mul", *scales, a[1], apply("relative", frequency(a[0]), 1 / b[1]))
    return term


class Entropic(NamedTuple):
    """affine + Σ scale p_i log(p_i/base) over `terms`, with every scale of the sign `side`."""

    side: int
    affine: Affine
    terms: Mapping[int, list[tuple[Number, Number]]]

    def __hash__(self) -> int:
        return id(self.affine)


def _entropic(term: Term) -> Entropic | None:
    affine, sides = Affine({}), set()
    terms: dict[int, list[tuple[Number, Number]]] = {}
    for part in term.args if isinstance(term, Apply) and term.op == "add" else ():
        scale: Number = ONE
        match part:
            case Affine():
                affine = part
                continue
            case Apply("mul", (fmpq() | Real() as factor, inner)):
                scale, part = factor, inner
        match part:
            case Apply("relative", (Affine(slopes, fmpq() as offset), fmpq() | Real() as base)) if (
                list(slopes.values()) == [1] and not offset and real.sign(base) > 0
            ):
                terms.setdefault(next(iter(slopes)), []).append((scale, base))
                sides.add(real.sign(scale))
            case _:
                return None
    return Entropic(sides.pop(), affine, terms) if sides in ({1}, {-1}) else None


def _height(term: Any) -> int:
    """The bits of the longest coefficient of a rational constant or affine function."""
    numbers: Any = (term.offset, *term.slopes.values()) if isinstance(term, Affine) else (term,)
    return max(map(fmpq.height_bits, numbers))


class Function(Evaluator):
    """A term, ready to evaluate. Its leaves are the affine `inputs`, and then the `constants`."""

    def __init__(self, term: Term) -> None:
        super().__init__([term], lambda part: type(part) is Apply, rank=is_constant)
        self.inputs = [leaf for leaf in self.leaves if isinstance(leaf, Affine)]
        self.constants: list[Value] = self.leaves[len(self.inputs) :]
        self.size = sum(len(args) for _, args in self.steps) + len(self.inputs)
        self.degree = self._degree()
        self.term, self.entropic = term, _entropic(term)
        # These operators can have a value where an argument has none.
        self.has_means = any(op in ("weigh", "and", "or") for op, _ in self.steps)
        self.has_jumps = any(op in SIGNS for op, _ in self.steps)

    def _degree(self) -> int | None:
        """A bound on the degree of a rational polynomial small enough to expand, or else None."""
        if not all(isinstance(constant, fmpq) for constant in self.constants):
            return None
        if not all(affine.is_rational() for affine in self.inputs):
            return None
        degrees = [1] * len(self.inputs) + [0] * len(self.constants)
        heights = list(map(_height, self.leaves))
        for op, args in self.steps:
            parts = [degrees[i] for i in args]
            last = self.leaves[args[-1]] if args[-1] < len(self.leaves) else None
            if op == "pow" and isinstance(last, fmpq) and last.q == 1 and last >= 0:
                degrees.append(max(parts[0], 1) * int(last.p))
                heights.append(heights[args[0]] * int(last.p))
            elif op != "pow" and op in _RING:
                grow: Callable[[list[int]], int] = max if op == "add" else sum
                degrees.append(grow(parts))
                heights.append(grow([heights[i] for i in args]))
            else:
                return None
            if degrees[-1] > _MAX_POLYNOMIAL_DEGREE or heights[-1] > real.MAX_BITS:
                return None
        return degrees[-1]

    def exact(self, inputs: Sequence[Number]) -> Value:
        registers: list[Value] = [*inputs, *self.constants]
        return self.run(_EXACT, registers)[-1]

    def exact_at(self, counts: Sequence[int | Number], n: int = 1) -> Value:
        return self.exact([affine.at(counts, n) for affine in self.inputs])

    def ball_at(self, p: Sequence[arb | fmpq]) -> arb:
        return self.ball([affine.ball(p) for affine in self.inputs])

    def polynomial(self, inputs: Sequence[T]) -> T:
        """The value in any ring that holds the rationals, when `degree` is known."""
        registers: list[Any] = [*inputs, *self.constants]
        result: T = self.run(_RING, registers)[-1]
        return result

    def ball(self, inputs: Sequence[arb]) -> arb:
        """Enclose every value over the input balls. It is finite only if all are defined."""
        registers = self.run(_BALLS, [*inputs, *map(ball, self.constants)])
        return registers[-1] if all(map(arb.is_finite, registers)) else arb.nan()

    def range(self, inputs: Sequence[Range]) -> Range | None:
        """The values at those points of a box where it is defined, or None if there are none."""
        constants = [ranges.hull(ball(constant)) for constant in self.constants]
        try:
            return self.run(_RANGES, [*inputs, *constants])[-1]
        except ranges.NowhereDefined:
            # A letter that does not occur adds nothing to a mean, whatever its value.
            return ranges.ALL if self.has_means else None
