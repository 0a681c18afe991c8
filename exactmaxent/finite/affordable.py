"""What a budget can afford: the digits for "auto", and the digits or the n that a refusal names.

All of it follows from the estimates of plans, so it is the same on every machine.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from exactmaxent.budget import MEMORY_LIMIT, OutOfStepsError
from exactmaxent.errors import InputError
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.numeric.ball import DEFAULT_DIGITS
from exactmaxent.routes import Plan

# The cheapest plan for a question about a working set, whether or not the budget allows it.
Planner = Callable[[WorkingSet], Plan[Any] | None]

AUTO_SECONDS = 2.0  # what "auto" spends on digits beyond the first few
FEW_DIGITS = 3
MARGIN = 3  # estimates are within this factor, so what is advised must fit that many times over
_MAX_SMALLER_SIZES = 20
_NEIGHBOURS = 60  # sizes that are tried in a row for one that has a type
_SEARCH_STEPS = 3000


def _fits(plan: Plan[Any] | None, seconds: float) -> bool:
    return plan is not None and plan.cost.seconds <= seconds and plan.cost.bytes <= MEMORY_LIMIT


def _priced(planner: Planner, working: WorkingSet, digits: int) -> Plan[Any] | None:
    plan = planner(working.asked(digits=digits))
    return plan and plan._replace(digits=digits)


def most_digits(
    planner: Planner, working: WorkingSet, top: int, seconds: float, limit: float
) -> Plan[Any] | None:
    """The plan with the most digits up to `top` that takes at most `seconds`.

    Two kinds of plan may take longer, up to `limit`. One with all `top` digits may take twice the
    `seconds`, and any plan may take twice as long as the one for a few digits. If no plan fits, the
    result is the one for the fewest digits that were tried.
    """
    best = _priced(planner, working, top)
    if _fits(best, min(2 * seconds, limit)) or top == 1:
        return best
    low = min(FEW_DIGITS, top - 1)
    found = _priced(planner, working, low)
    while low > 1 and not _fits(found, limit) and (found is None or found.cost.growth > 1):
        low -= 1
        found = _priced(planner, working, low)
    if found is None:
        return best
    seconds = max(seconds, min(2 * found.cost.seconds, limit))
    if _fits(best, max(seconds, min(1.2 * found.cost.seconds, working.budget.seconds))):
        return best  # fewer digits would save little
    while top - low > 1 and _fits(found, seconds):
        step = (top - low) // 2
        if found.cost.growth > 1:
            bits = math.log(seconds / max(found.cost.seconds, 1e-9), found.cost.growth)
            if not (step := min(int(bits * math.log10(2)), top - low - 1)):
                break
        plan = _priced(planner, working, low + step)
        if plan is not None and _fits(plan, seconds):
            found, low = plan, low + step
        else:
            top = low + step
    return found


def automatic(planner: Planner, working: WorkingSet) -> Plan[Any] | None:
    """The plan for digits="auto"."""
    limit = working.budget.seconds / MARGIN
    return most_digits(planner, working, DEFAULT_DIGITS, min(AUTO_SECONDS, limit), limit)


def fewer_digits(planner: Planner, working: WorkingSet) -> str | None:
    """Advice to ask for digits that fit, if there are any."""
    top = DEFAULT_DIGITS if working.digits is None else min(working.digits - 1, DEFAULT_DIGITS)
    if working.context.auto or not top:
        return None
    limit = working.budget.seconds / MARGIN
    plan = most_digits(planner, working, top, limit, limit)
    if plan is None or not working.budget.allows(plan.cost):
        return None
    instead = " in place of an exact value" if working.digits is None else ""
    # How far a steep route gets is known only once it has run.
    doubt = '; "auto" takes fewer if not all can be proved' if plan.cost.growth > 1 else ""
    return f"ask for {in_words(plan.digits or top)}{instead} ({plan.cost}{doubt})"


def in_words(digits: int) -> str:
    return "1 digit" if digits == 1 else f"{digits} digits"


def _inhabited(resized: Callable[[int], WorkingSet], n: int) -> WorkingSet | None:
    """The first working set from n on that is not found to be empty."""
    from exactmaxent.finite.feasibility import has_type

    for size in range(n, n + min(n // 2 + 1, _NEIGHBOURS)):
        with suppress(InputError):  # a formula in n may be undefined there
            working = resized(size)
            if not working.systems:
                continue
            if any(system.others for system in working.systems):  # a search could be long
                return working
            try:
                if has_type(working.asked(budget=working.budget.probe(_SEARCH_STEPS))):
                    return working
            except OutOfStepsError:
                return working
    return None


def smaller_size(planner: Planner, n: int, resized: Callable[[int], WorkingSet]) -> str | None:
    """Advice to use a smaller n that has a type, and fits. Division by 10 tends to keep types."""
    powers = reversed(range(1, len(str(n))))
    sizes = [size for k in powers if (size := n // 10**k) >= 10] or [n // 2]
    found, misses = None, 0
    for size in filter(None, sizes[:_MAX_SMALLER_SIZES]):
        if (smaller := _inhabited(resized, size)) is None:
            continue
        asked = smaller.asked(digits=FEW_DIGITS) if smaller.context.auto else smaller
        if _fits(planner(asked), smaller.budget.seconds / MARGIN):
            found = smaller.n
        elif (misses := misses + 1) == 2:
            break
    return None if found is None else f"use n = {found}, which fits"
