"""Comparisons of text, such as colour == 'red'. Text can only be equal or unequal."""

import re
from collections.abc import Callable, Mapping, Sequence

from exactmaxent.errors import InputError, clip, quoted, unknown
from exactmaxent.numeric.expr import Expr


def not_a_number(subject: str, column: object = "colour") -> InputError:
    return InputError(
        f"{clip(subject, 200)} is text, but a number is needed here. "
        f"Text can only be compared with == or !=, as in {clip(column)} == '...'."
    )


def holds_text(column: Expr, entry: str) -> InputError:
    if ends := re.fullmatch(r"(\d{1,9}) ?(?::|\.\.) ?(\d{1,9})", entry):
        return InputError(
            f"The column {clip(column)} holds {quoted(entry)}, which is text. For a run of "
            f"numbers, write {ends[1]},{int(ends[1]) + 1},...,{ends[2]}."
        )
    return not_a_number(f"The column {clip(column)} holds {quoted(entry)}, which", column)


def may_compare_text(chain: Expr) -> bool:
    """Whether a comparison could be between texts, to judge by its form alone."""
    kinds = {arg.op for arg in chain.args}
    return "text" in kinds or (kinds == {"name"} and set(chain.word.split()) <= {"==", "!="})


def compares_text(chain: Expr, text_column: Callable[[Expr], Sequence[str] | None]) -> bool:
    """Whether a comparison is between texts. One that cannot be what was meant is refused.

    `text_column` gives the entries of an operand that names a column of text.
    """
    columns = [text_column(arg) for arg in chain.args]
    words = [arg.word for arg in chain.args if arg.op == "text"]
    known = [column for column in columns if column is not None]
    if not known and not words:
        return False
    for arg, column in zip(chain.args, columns, strict=True):
        if column is None and (arg.op != "text" or not known):
            quotable = known and arg.op in ("name", "number")
            raise InputError(
                f"{clip(chain)} compares text with {clip(arg)}, which is not a column of text. "
                + (
                    f"Put text in quotes, as in {clip(Expr('text', word=arg.word))}."
                    if quotable
                    else "Write numbers and the names of columns without quotes."
                )
            )
    if not set(chain.word.split()) <= {"==", "!="}:
        raise InputError(
            f"{clip(chain)} puts text in order, which has no meaning. Use == or !=, joined by 'or'."
        )
    for word in words:
        if not any(word in column for column in known):
            raise unknown("value", word, dict.fromkeys(map(str, known[0])))
    return True


def require_kinds(formula: Expr, texts: Mapping[str, Sequence[str]]) -> None:
    """Refuse a formula that uses one of these columns of text as a number."""

    def text_column(node: Expr) -> Sequence[str] | None:
        return texts.get(node.word) if node.op == "name" else None

    if (column := text_column(formula)) is not None:
        raise holds_text(formula, column[0])
    if formula.op != "chain" or not compares_text(formula, text_column):
        for arg in formula.args:
            require_kinds(arg, texts)
