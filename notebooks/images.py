"""The README's picture, and the palette that keeps committed images small."""

from io import BytesIO
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import exactmaxent as em

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "simplex.png"


def compact(png: bytes) -> bytes:
    """The same plot with a palette, in about a third of the bytes and with no metadata."""
    out = BytesIO()
    image = Image.open(BytesIO(png)).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE).save(out, "png", optimize=True)
    return out.getvalue()


def picture() -> bytes:
    """One problem at n = 20 on the simplex, beside the errors of its answers up to n = 10^12."""
    problem = em.Problem(q=[5, 3, 2], x=[1, 2, 3], where="E[x] >= 2.25")
    figure = Figure(figsize=(10.5, 4.1), layout="constrained")
    left, right = figure.subplots(1, 2)
    em.plot_simplex(problem, 20, ax=left)
    em.plot_convergence(problem, [4 * round(5 * 10 ** (k / 3)) for k in range(33)], ax=right)
    left.set_title("20 draws from $q$ had a mean of at least 2.25", parse_math=True, pad=12)
    right.set_title(r"Both answers tend to the I-projection $\hat p$", parse_math=True, pad=12)
    right.set_ylabel(r"total variation from $\hat p$")
    left.legend(loc="upper left", frameon=False)
    right.legend(loc="upper right", frameon=False)
    out = BytesIO()
    figure.savefig(out, format="png", dpi=160)
    return compact(out.getvalue())
