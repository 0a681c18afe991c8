"""Formulas that have a value, but not the one that their author meant.

Each takes a number for something that varies: the sample size n for the counts, as in E[n], one
frequency for all, as in H(p1), or the greatest value of a column for the greatest one drawn.
"""

import re
from collections.abc import Container, Iterable, Iterator

from exactmaxent.errors import InputError, clip
from exactmaxent.formula.syntax import spans_letters
from exactmaxent.numeric.expr import Expr

INDEXED = re.compile(r"([pqn])([0-9]{1,9})")
_COUNT = Expr("mul", (Expr("name", word="n"), Expr("name", word="p")))


def is_word(node: Expr, kinds: str) -> bool:
    """Whether a node is the language's p, p1 or p['no'], for some p in `kinds`."""
    if node.op not in ("name", "letter") or node.quoted or node.word[:1] not in kinds:
        return False
    return len(node.word) == 1 or INDEXED.fullmatch(node.word) is not None


def taken(name: str, role: str) -> InputError:
    return InputError(
        f"'{name}' is a {role}, and also a constant or variable of the language. Write `{name}` "
        f"in backticks for the {role}. For the other meaning, rename the {role}."
    )


def with_backticks(formula: Expr, columns: Iterable[str]) -> Expr:
    """An estimating function for use in `where`, in which p, q and n have a meaning."""
    words = (name for name in columns if is_word(Expr("name", word=name), "pqn"))
    return formula.substituted({name: Expr("name", word=name, quoted=True) for name in words})


def _is_of_one_letter(node: Expr) -> bool:
    return is_word(node, "pqn") and (node.op == "letter" or len(node.word) > 1)


def _names(node: Expr) -> Iterator[Expr]:
    """The variables of a formula, less those inside a function of all letters."""
    if (node.op == "name" and not node.is_name("pi")) or _is_of_one_letter(node):
        yield node
    elif not spans_letters(node):
        for arg in node.args:
            yield from _names(arg)


def _varies(name: Expr) -> bool:
    return not name.is_name("n") and not _is_of_one_letter(name)


def _unsigned(node: Expr) -> Expr:
    return node.args[0] if node.op == "neg" else node


def _has_count(node: Expr) -> bool:
    return node.has(lambda part: part is _COUNT)


def _is_share_of_count(node: Expr) -> bool:
    """Whether it is the count times something else, as n/6 and n*r are."""
    counted = list(filter(_has_count, node.args if node.op == "mul" else ()))
    return len(counted) == 1 and _unsigned(counted[0]) is _COUNT


def _may_mean_size(node: Expr) -> bool:
    """Whether an operation has a count where textbooks put the sample size, or the reverse.

    They divide by it, compare a count with a share of it, as in n - n/6, and write (1 - q)^n.
    """
    match node:
        case Expr("inv", (divisor,)) | Expr("pow", (divisor, Expr("neg"))):
            return _has_count(divisor)
        case Expr("pow", (base, exponent)):
            return _has_count(exponent) and base.has(lambda part: part.is_name("q"))
        case Expr("add" | "chain", args):
            terms = list(map(_unsigned, args))
            return any(term is _COUNT for term in terms) and any(map(_is_share_of_count, terms))
        case Expr("mul", args):  # the n that q has claimed in n*(n - 1)*q may be a count too
            return any(_is_one_of(arg, "n") for arg in args) and _has_count(node)
    return False


def _count_or_size(call: Expr) -> InputError:
    return InputError(
        f"In {clip(call)}, n could be the counts or the sample size. Write n*p for the counts and "
        f"n*q for their expectations, or move the sample size outside {call.op}(...)."
    )


def with_counts(call: Expr) -> Expr:
    """sum(f), with n*p for each n that means the letter's count.

    That is every n but a factor of p or q, as in n*q. Beside p, another n could mean either.
    """
    has_p = any(name.is_name("p") for name in _names(call.args[0]))

    def rewritten(node: Expr) -> Expr:
        if node.is_name("n"):
            if has_p:
                raise _count_or_size(call)
            return _COUNT
        if not node.args or spans_letters(node):
            return node
        scales = node.op == "mul" and any(_is_one_of(arg, "p", "q") for arg in node.args)
        args = (arg if scales and _is_one_of(arg, "n") else rewritten(arg) for arg in node.args)
        if _may_mean_size(node := Expr(node.op, tuple(args), node.word)):
            raise _count_or_size(call)
        return node

    return Expr(call.op, (rewritten(call.args[0]),))


def _is_one_of(node: Expr, *words: str) -> bool:
    """Whether a node is one of these names, or its negative."""
    return _unsigned(node).is_name(*words)


def refuse_constant_argument(call: Expr) -> None:
    """For E, Var, H, I, sum, max and min over the letters."""
    names = [list(_names(arg)) for arg in call.args]
    for arg, own in zip(call.args, names, strict=True):
        words = {name.word for name in own if name.is_name("n", "p")}
        if any(map(_varies, own)):
            if call.op in ("max", "min") and words == {"n"} and str(arg) not in ("n*q", "q*n"):
                raise _count_or_size(call)
            continue
        if not own and (call.op in ("E", "sum") or (call.op == "I" and any(names))):
            continue  # E[1] and sum(1) are totals, and I(p, 1/4) has a uniform law
        if "n" in words:
            cause = "n is the sample size"
            remedy = "Write n*p for the counts, or max(n) and min(n) for their extremes"
        else:
            cause = f"{clip(arg)} is one number"
            remedy = "Write p for all the frequencies, or name a column"
        raise InputError(
            f"{clip(call)} runs over the letters, but {cause}, the same at each. {remedy}."
        )


def refuse_bare_number(call: Expr, columns: Container[str]) -> None:
    """E[2020], where a column has that name."""
    for arg in call.args:
        for node in () if any(_names(arg)) else arg.walk():
            if node.op == "number" and node.word in columns:
                raise InputError(
                    f"In {clip(call)}, {node} is a number, but a column has that name too. "
                    f"Write `{node}` in backticks for the column."
                )


def _depends_on_type(node: Expr) -> bool:
    return (
        node.op in ("E", "Var", "information")
        or is_word(node, "p")
        or (is_word(node, "n") and _is_of_one_letter(node))
        or (node.op == "H" and node.args[0].op == "name" and not is_word(node.args[0], "q"))
        or (spans_letters(node) and node.args[0].is_name("n"))
        or (node.op == "sum" and with_counts(node) != node)
        or any(map(_depends_on_type, node.args))
    )


def _comparisons(formula: Expr) -> Iterator[Expr]:
    if formula.op == "chain":
        yield formula
    else:
        for arg in formula.args:
            yield from _comparisons(arg)


def refuse_constant_condition(formula: Expr) -> None:
    """For a whole `where`. A part such as q1 == 0 or n < 10 may guard the rest."""
    fixed = [chain for chain in _comparisons(formula) if not _depends_on_type(chain)]
    if not fixed:
        return
    for chain in fixed:
        for call in (n for n in chain.walk() if spans_letters(n) and n.op in ("max", "min", "sum")):
            if not all(is_word(name, "qn") for name in _names(call.args[0])):
                beyond = f"{clip(call.args[0])} {'>' if call.op == 'max' else '<'} c"
                remedy = f"To bound the values drawn by c, write E[{beyond}] == 0"
                if any(is_word(name, "q") for name in _names(call.args[0])):
                    remedy = "Write p in place of q for the frequencies of the draws"
                elif call.op == "sum":
                    drawn = Expr("mul", (Expr("name", word="n"), call.args[0]))
                    remedy = f"For the total over the draws, write sum({clip(drawn)})"
                raise InputError(
                    f"{clip(chain)} does not depend on the frequencies, since {clip(call)} runs "
                    f"over all letters, drawn or not. {remedy}."
                )
    if not _depends_on_type(formula) and any(is_word(node, "qn") for node in formula.walk()):
        raise InputError(
            f"{clip(formula)} does not depend on the frequencies, since q is the law of a draw and "
            "n the sample size. Write p1 for a frequency, n1 for a count, or min(n) for the least."
        )
