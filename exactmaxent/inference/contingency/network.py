"""The tables that are at most as extreme as an observed one, as two halves that meet in a node.

Each half has about the square root of the number of tables.
"""

from exactmaxent.inference.contingency.cell_keys import CellKeys
from exactmaxent.inference.contingency.partial_tables import PartialTables

_LAST_COLUMN = 50  # about how many times a column multiplies the states


class Network:
    """Both halves. A state of `near` meets states of `far` at one node, whose first is at `begins`.

    Those before its run in `doubtful` make less extreme tables with it. Those after the run make
    more extreme ones, as do all states that were not kept.
    """

    def __init__(self, keys: CellKeys) -> None:
        self.keys, count = keys, len(keys.table.columns)
        self.near, self.far = near, far = PartialTables(keys, False), PartialTables(keys, True)
        # The half that exchanges no rows takes the last column, so that the other can prune it.
        # That makes the column cheap, so it is the largest.
        columns = list(range(1, count))
        while columns:
            if len(near.packed) * (1 if columns[1:] else _LAST_COLUMN) < len(far.packed) > 1:
                near.extend(columns.pop(0), far, False)
            else:
                far.extend(columns.pop(), near, False)
        near.extend(0, far, True)
        nodes, values = near.values()
        nodes, roof = near.meetings(far)[nodes], keys.level + keys.tolerance
        self.begins = far.begins[nodes]
        # `CellKeys` keeps the roof within 2^VALUE_BITS of the least sum over a whole table.
        doubt = 2 * keys.tolerance + near.drift + far.drift
        self.doubtful = far.partners(nodes, roof - values, doubt)
