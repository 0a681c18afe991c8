"""The step that joins two halves in NumPy: each entry of one finds its partners by bisection.

The keys of the other half are sorted. Those that bring the sum of keys within a band around a level
then form one run. The weight on either side of that run is a running sum, and only the pairs inside
it need an exact comparison.
"""

from typing import Any, NamedTuple

import numpy as np


def ragged(starts: Any, lengths: Any) -> tuple[Any, Any]:
    """The ranges from each start, end to end: for each entry, its range and its value."""
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return owners, np.arange(len(owners)) + (starts - lengths.cumsum() + lengths)[owners]


class Partners(NamedTuple):
    """For each entry of one half, the run from `starts` up to `stops` in the sorted other half."""

    starts: Any
    stops: Any

    @classmethod
    def within(cls, keys: Any, tops: Any, doubt: int) -> "Partners":
        """The runs of the sorted `keys` that lie from top - doubt to top, for each of the `tops`.

        If no run holds a key, `starts` is the same array as `stops`.
        """
        stops = keys.searchsorted(tops, "right")
        # Most runs are empty. The last key that fits shows which, with no second bisection.
        reach = np.concatenate([[-(1 << 63)], keys + doubt])
        if not (is_near := reach.take(stops, mode="clip") >= tops).any():
            return cls(stops, stops)
        starts = stops.copy()
        starts[is_near] = keys.searchsorted(tops[is_near] - doubt)
        return cls(starts, stops)

    @property
    def number(self) -> int:
        """Of the pairs within the runs."""
        return 0 if self.starts is self.stops else int((self.stops - self.starts).sum())

    def pairs(self) -> tuple[Any, Any]:
        """For each pair within the runs: the flat position of its entry, and that of its key."""
        entries = np.flatnonzero(self.stops > self.starts)
        starts = self.starts.take(entries)
        owners, places = ragged(starts, self.stops.take(entries) - starts)
        return entries[owners], places
