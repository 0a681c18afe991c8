"""The certificate that the four limits hold on a polytope: one of its points, for CheckLimits.v."""

from typing import cast

from flint import fmpq

from exactmaxent.formal.coq_file import CoqClaim
from exactmaxent.formal.stated_problem import StatedProblem, integers, long_integer
from exactmaxent.numeric.arithmetic import whole_multiple

CLAIMS = ("maxprob", "expoc", "sanov", "clln")


def limits_claim(stated: StatedProblem) -> CoqClaim:
    point = whole_multiple(cast(list[fmpq], stated.closure().interior))
    return CoqClaim(
        "As n grows, the MaxProb and the ExpOc frequencies tend to the I-projection, Sanov's "
        "theorem holds, and so does the conditional law of large numbers.",
        stated.statement("limits_hold"),
        "limits_checked",
        {"denominator": ("Z", long_integer(sum(point))), "point": integers(point)},
    )
