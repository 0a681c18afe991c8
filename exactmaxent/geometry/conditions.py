"""The meaning of a formula's conditions: from its syntax tree to a set of distributions."""

from flint import fmpq

from exactmaxent.errors import InputError, clip
from exactmaxent.formula import values
from exactmaxent.formula.comparisons import MIRRORED, NEGATED, SIGNS
from exactmaxent.formula.mistakes import is_word, refuse_constant_condition
from exactmaxent.formula.scope import Scope, mentions_size, undefined
from exactmaxent.formula.syntax import require_condition
from exactmaxent.formula.terms import (
    Affine,
    Apply,
    Function,
    Term,
    apply,
    is_constant,
    minus,
    summands,
)
from exactmaxent.formula.values import Special
from exactmaxent.geometry.sets import (
    FALSE,
    TRUE,
    All,
    Any,
    Cases,
    Condition,
    Curved,
    Linear,
    without_letters,
)
from exactmaxent.numeric import work_limit
from exactmaxent.numeric.expr import Expr
from exactmaxent.numeric.real import ONE, ZERO, Real, sign

_FEW_KINKS = 2


def condition(node: Expr, scope: Scope) -> Condition:
    with work_limit.limited(scope.size):
        found = _condition(node, scope, negate=False)
    refuse_constant_condition(node)
    return found


def _condition(node: Expr, scope: Scope, negate: bool) -> Condition:
    require_condition(node)
    if node.op == "not":
        return _condition(node.args[0], scope, not negate)
    if node.op != "chain":
        join = All if (node.op == "and") != negate else Any
        return join(tuple(_condition(arg, scope, negate) for arg in node.args))
    if {arg.op for arg in node.args if not is_word(arg, "pqn")} == {"text", "name"}:
        raise InputError(
            f"{clip(node)} is about one letter, but a condition on the frequencies is needed. "
            f"Write something like E[{clip(node)}] >= 1/2."
        )
    terms, barred = [], []
    for arg in node.args:
        scope.barred = set()
        terms.append(scope.term(arg))
        barred.append(scope.barred)
        if terms[-1] in (values.UNDEFINED, values.LOG_ZERO) and not mentions_size(arg):
            raise undefined(arg, ", whatever the distribution")
    links: list[Condition] = []
    for i, relation in enumerate(node.word.split()):
        left, right = i, i + 1
        relation = NEGATED[relation] if negate else relation
        if is_constant(terms[left]):
            left, right, relation = right, left, MIRRORED[relation]
        source = Expr("chain", (node.args[left], node.args[right]), relation)
        gap = minus(terms[left], terms[right])
        # A comparison of max, min or abs becomes linear constraints, unless they are too many.
        if isinstance(gap, Apply) and _expansion(gap) > min(
            scope.size**2 + 64, 2 * scope.size + 400
        ):
            links.append(Curved(Function(gap), relation, source))
        else:
            last = terms[right]
            link = compare(gap, relation, source, last if isinstance(last, fmpq | Real) else None)
            if len(summands(gap)) > _FEW_KINKS + 1:
                link = Cases((link,), Curved(Function(gap), relation, source))
            links.append(link)
    if not negate:
        return _without(set().union(*barred), All(tuple(links)))
    return Any(tuple(_without(barred[i] | barred[i + 1], link) for i, link in enumerate(links)))


def _without(letters: set[int], part: Condition) -> All:
    """A condition, where these letters do not occur: its means are undefined at them."""
    absent = [without_letters(sorted(letters))] if letters else []
    return All((part, *absent))


def compare(
    gap: Term, relation: str, source: Expr | None = None, stated: fmpq | Real | None = None
) -> Condition:
    """gap `relation` 0, for a piecewise-linear gap."""
    if isinstance(gap, Special):
        return TRUE if values.side(gap) in SIGNS[relation] else FALSE
    if isinstance(gap, fmpq | Real):
        gap = Affine({}, gap)
    if relation == "!=":
        return Any((compare(gap, "<"), compare(gap, ">")))
    if isinstance(gap, Affine):
        return Linear(gap.slopes, relation, -gap.offset, source, stated)
    if relation == "==":
        return All((compare(gap, "<="), compare(gap, ">=")))
    # max(a, b) <= c holds when both do, and max(a, b) >= c when either does.
    parts = list(gap.args) if gap.op == "add" else [gap]
    scale, extreme = _scaled_extreme(parts.pop())
    if not sign(scale):
        return compare(apply("add", ZERO, *parts), relation)
    is_max = (extreme.op == "max") == (sign(scale) > 0)
    join = All if is_max == (relation in ("<", "<=")) else Any
    options = (apply("add", *parts, apply("mul", scale, arg)) for arg in extreme.args)
    return join(tuple(compare(option, relation) for option in options))


def _scaled_extreme(term: Term) -> tuple[fmpq | Real, Apply]:
    match term:
        case Apply("mul", (fmpq() | Real() as scale, Apply("max" | "min") as extreme)):
            return scale, extreme
        case Apply("max" | "min"):
            return ONE, term
    raise LookupError


def _expansion(term: Term, depth: int = 0) -> float:
    """How many linear functions a piecewise-linear term is built from; infinite for others."""
    if isinstance(term, fmpq | Real | Affine):
        return 1
    if isinstance(term, Special) or depth > 3:
        return float("inf")
    size = 1.0
    for part in term.args if term.op == "add" else [term]:
        if not isinstance(part, Affine):
            try:
                size *= sum(_expansion(arg, depth + 1) for arg in _scaled_extreme(part)[1].args)
            except LookupError:
                return float("inf")
    return size
