"""The most probable types of any set of a small problem, block by block.

The logarithm of a weight is an outer sum, in floats with an error bound. Every type of the set that
may reach the `top` best is kept, and exact ratios rank those.
"""

from collections.abc import Callable

import numpy as np

from exactmaxent.costs import ARRAY_ENTRY, FUNCTION
from exactmaxent.finite import memory
from exactmaxent.finite.blocks.membership import Membership
from exactmaxent.finite.modes.ranking import ranked
from exactmaxent.finite.modes.ties import Types
from exactmaxent.finite.search.contenders import Contenders
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.problem.law import Counts, SeparableLaw
from exactmaxent.routes import Plan


def _contenders(membership: Membership, law: SeparableLaw, top: int) -> list[Counts]:
    working, found = membership.working, Contenders[Counts](top)
    logs = np.zeros((working.region.size, working.n + 1))
    with working.precision(96):
        for i in working.letters:
            most = law.most(i, working.n) + 1
            logs[i, :most] = [float(law.log_factor(i, k)) for k in range(most)]
    # Each of up to 64 terms and sums is rounded once, so this is over twice the error of a height.
    slack = 2.0**-40 * (1 + np.abs(logs).max(axis=1).sum())
    letters, best = np.arange(len(logs)), np.full(top, -np.inf)
    for matrix in membership.types.matrices():
        heads, tails = (logs[letters, half].sum(axis=1) for half in matrix)
        for rows, columns, inside in membership.masks(matrix):
            heights = heads[rows, None] + tails[columns]
            if not (inside := inside & (heights >= best[0] - slack)).any():
                continue
            best = np.sort(np.append(best, heights[inside]))[-top:]
            for j, k in np.argwhere(inside & (heights >= best[0] - slack)).tolist():
                counts = matrix.at(rows.start + j, columns.start + k)
                with working.precision(48):
                    found.offer(counts, law.log_weight(counts))
            held = found.capacity * (memory.type_bytes(len(logs)) + 500)
            memory.require_room(held, "Listing the tied types", "Use a smaller n.")
    return found.kept()


def plan(working: WorkingSet, top: int) -> Plan[Callable[[], list[Types]]] | None:
    law = working.law
    if not isinstance(law, SeparableLaw) or (membership := Membership.of(working)) is None:
        return None
    if not any(map(law.convexity, working.letters)):  # nearly all types may tie
        return None
    cost = membership.cost(FUNCTION / 2, 2 * ARRAY_ENTRY, working.budget.seconds)
    return Plan(cost, lambda: ranked(_contenders(membership, law, top), law, top))
