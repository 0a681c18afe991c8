"""The names of a user's columns and parameters, as symbols in print."""

import re

from exactmaxent.display.cells import Math, escape_latex

_SUBSCRIPTED = re.compile(r"([A-Za-z]+)(?:_([A-Za-z0-9]+)|([0-9]+))")
_SMALL = "alpha beta delta zeta eta iota kappa nu rho tau upsilon chi mu"
_BOTH = "gamma delta theta lambda xi pi sigma phi psi omega"
GREEK = {name: f"\\{name}" for name in f"{_SMALL} {_BOTH} {_BOTH.title()}".split()}
GREEK |= dict.fromkeys(("epsilon", "eps"), r"\varepsilon") | {"ell": r"\ell"}


def name_latex(name: str) -> str:
    return name if re.fullmatch("[A-Za-z]", name) else f"\\text{{{escape_latex(name)}}}"


def symbol_name(name: str, index: Math | None = None) -> Math:
    """A user's name as a symbol, perhaps at an index: beta is Greek, and x1 has a subscript."""
    match = _SUBSCRIPTED.fullmatch(name)
    stem, below = (match[1], match[2] or match[3] or "") if match else (name, "")
    if stem not in GREEK and len(stem) > 1 and not below.isdigit():
        stem, below = name, ""
    marks = [below if below.isdigit() else name_latex(below)] * bool(below)
    marks += [index.latex] if index else []
    latex = GREEK.get(stem) or name_latex(stem)
    latex += f"_{{{','.join(marks)}}}" if marks else ""
    return Math(f"{name}_{index.text}" if index else name, latex)
