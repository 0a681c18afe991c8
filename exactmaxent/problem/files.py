"""Problem files: TOML whose keys are a constructor's keywords."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal, InvalidOperation
from os import PathLike
from pathlib import Path
from typing import Any

from exactmaxent.errors import InputError, clip, quoted, unknown
from exactmaxent.numeric.reading import as_printed

MAX_FILE_BYTES = 50 * 2**20

_VECTORS = ("q", "weights", "urn", "alpha", "prior")
_QUOTES = (
    "It must be TOML, with fractions and formulas in straight quotes: "
    'q = ["1/3", "2/3"] and where = "E[x] == 1.5"'
)


def _float_or_decimal(text: str) -> float | Decimal:
    """What a program printed from a float means that float; other long decimals stay exact."""
    value, exact = float(text), Decimal(text)
    is_short = len(exact.as_tuple().digits) <= 15 and Decimal(repr(value)) == exact
    return value if is_short or isinstance(as_printed(text), float) else exact


def _invalid(name: str, cause: object, remedy: str = _QUOTES) -> InputError:
    return InputError(f"{name} is not a valid problem file: {clip(cause, 200)}. {remedy}.")


def _not_toml(name: str, text: str, error: Exception) -> InputError:
    """The line at fault is quoted, so that an invisible character shows."""
    cause, remedy = str(error), _QUOTES
    if cause.startswith("Cannot overwrite"):
        remedy = 'Give each key once. Several conditions go in a list: where = ["...", "..."]'
    if place := re.search(r"at line (\d+), column (\d+)\)$", cause):
        line = text.split("\n")[int(place[1]) - 1]
        if re.match(r"[+-]?\.", line[int(place[2]) - 1 :]):
            remedy = "TOML needs a digit on both sides of a decimal point, as in 0.5"
        cause += f", in {quoted(line)}"
    return _invalid(name, cause, remedy)


def read_keywords(path: str | PathLike[str], keys: Sequence[str]) -> dict[str, Any]:
    import tomllib

    if not isinstance(path, str | PathLike):
        raise InputError(f"The path of a problem file must be text, not {type(path).__name__}.")
    name = clip(path, 300)
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise InputError(f"it is longer than the limit of {MAX_FILE_BYTES >> 20} MiB")
        content = tomllib.loads(text, parse_float=_float_or_decimal)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise InputError(f"{name} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise _not_toml(name, text, error) from None
    except ValueError as error:
        raise _invalid(name, error) from None
    except (InvalidOperation, RecursionError):
        raise _invalid(name, "it is nested too deeply or holds a huge number") from None
    keywords = {key.lower(): value for key, value in content.items()}
    if len(keywords) < len(content):
        raise InputError(f"{name} gives a key twice, in different letter case. Remove one.")
    for key in keywords:
        if key not in keys:
            raise InputError(f"{name}: {unknown('key', key, keys)}")
    for key, value in keywords.items():
        if isinstance(value, dict) and "where" in value:
            role = "parameter" if key == "parameters" else "column"
            raise InputError(
                f"{name}: 'where' stands below [{key}], so it is read as a {role}. Move it above."
            )
        for label, entry in value.items() if key in _VECTORS and isinstance(value, dict) else ():
            if isinstance(entry, dict) and entry:
                dotted = clip(f"{label}.{next(iter(entry))}")
                raise InputError(f'{name}: TOML splits a label at its dot. Write "{dotted}".')
    return keywords


def amended(stored: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """The keywords of a file with others in their place. Parameters are replaced one by one."""
    old, new = stored.get("parameters"), changes.get("parameters")
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return stored | changes | {"parameters": {**old, **new}}
    return stored | changes
