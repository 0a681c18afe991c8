"""The errors a user can meet. Each message names the cause and the remedy."""

from collections.abc import Callable, Iterable


class Error(ValueError):
    """Base of every error that exactmaxent raises on purpose."""


class InputError(Error):
    """The input is malformed, or the question does not apply to it."""


class EmptySetError(Error):
    """The question needs a member of a set that has none.

    combination: for a polytope, a multiple for each of its first constraints. The sum of those
        multiples of them is a contradiction.
    """

    combination: tuple[object, ...] = ()


class TooExpensiveError(Error):
    """The answer would take more time or memory than the budget allows."""


class UndecidedError(Error):
    """Two numbers could be proved neither equal nor different."""


class FalseStepError(Error):
    """A step of a derivation is false."""


def clip(text: object, width: int = 80, write: Callable[[object], str] = str) -> str:
    """Shorten a user's text for a message."""
    try:
        shown = write(text)
    except (ValueError, RecursionError):  # Python refuses to print long ints and deep lists
        return f"a huge {type(text).__name__}"
    return shown if len(shown) <= width else f"{shown[: width - 20]} ... {shown[-15:]}"


def quoted(value: object) -> str:
    """A user's object for a message, as it would be typed."""
    return clip(value, write=repr)


def missing_extra(need: str, extra: str) -> InputError:
    return InputError(
        f'{need}. Install it with pip install ".[{extra}]" in the folder of exactmaxent.'
    )


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a misspelt name, with the nearest known one."""
    from difflib import get_close_matches

    names = list(known)
    folded = {option.lower(): option for option in names}
    close = get_close_matches(clip(name).lower(), folded, n=1, cutoff=0.65)
    guess = f" Did you mean '{folded[close[0]]}'?" if close else ""
    return InputError(
        f"Unknown {kind} '{clip(name)}'.{guess} The choices are {clip(', '.join(names), 240)}."
    )


def flag(name: str, value: object) -> bool:
    try:
        return bool(value)
    except (TypeError, ValueError):  # arrays and symbolic relations
        raise InputError(f"{name} is {quoted(value)}, but it must be True or False.") from None


def one_of(kind: str, name: object, known: Iterable[str]) -> str:
    """The name, if it is known."""
    names = list(known)
    if not isinstance(name, str) or name not in names:
        raise unknown(kind, name, names)
    return name
