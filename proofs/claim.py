"""What each file in claims/ provides."""

from collections.abc import Callable
from typing import Any, NamedTuple

import exactmaxent as em


class Figure(NamedTuple):
    caption: str
    draw: Callable[[Any], object]  # on matplotlib axes


class Claim(NamedTuple):
    """Texts are LaTeX that uses commands only between dollars, so they serve in Markdown too.

    `proof` runs every check, and raises if one fails.
    """

    source: str
    title: str
    verdict: str
    published: str
    corrected: str
    proof: Callable[[], em.Derivation]
    figure: Figure | None = None
