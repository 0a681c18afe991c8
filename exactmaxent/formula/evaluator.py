"""The evaluator: expressions as one straight-line program, which runs in any arithmetic."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar

from exactmaxent.numeric.work_limit import spend

T = TypeVar("T")


class Evaluator:
    """The program that computes the expressions `roots`, on a list of values called registers.

    The first registers hold the `leaves`, sorted by `rank` if it is given. Each of the `steps` is
    an operator's name with the indices of its arguments, and fills the next register. `outputs` are
    the indices of the roots.

    `is_step` tells an operation from a leaf. Parts with the same `key` are computed once.
    """

    def __init__(
        self,
        roots: Iterable[Any],
        is_step: Callable[[Any], bool],
        key: Callable[[Any], Hashable] = id,
        rank: Callable[[Any], int] | None = None,
    ) -> None:
        self.leaves: list[Any] = []
        inner: list[Any] = []
        seen: set[Hashable] = set()

        def visit(part: Any) -> None:
            seen.add(key(part))
            if is_step(part):
                for arg in part.args:
                    if key(arg) not in seen:
                        visit(arg)
                inner.append(part)
            else:
                self.leaves.append(part)

        roots = list(roots)
        for root in roots:
            if key(root) not in seen:
                visit(root)
        if rank:
            self.leaves.sort(key=rank)
        slot = {key(part): i for i, part in enumerate(self.leaves + inner)}
        self.steps = [(part.op, [slot[key(arg)] for arg in part.args]) for part in inner]
        self.outputs = [slot[key(root)] for root in roots]

    def run(self, arithmetic: Mapping[str, Callable[..., T]], registers: list[T]) -> list[T]:
        """`registers`, given with the values of the leaves, and extended in place by all the rest.

        `arithmetic` has each operator by name.
        """
        spend()
        read = registers.__getitem__
        for op, args in self.steps:
            registers.append(arithmetic[op](*map(read, args)))
        return registers
