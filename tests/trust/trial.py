"""One random problem of a campaign: how its routes are forced, compared and counted."""

import random
from collections import Counter
from contextlib import contextmanager
from fractions import Fraction
from unittest.mock import patch

from reference import fraction

import exactmaxent as em
from exactmaxent.budget import current
from exactmaxent.finite import planning
from exactmaxent.routes import Route

DIGITS = 200  # of a reference value that is not rational
TIE = Fraction(1, 10**150)  # two such values are equal if they differ by less, relatively
FORCED_SECONDS = 0.1  # a forced route whose estimate is longer is skipped
# These take long on small problems, if only to decline, so they are drawn less often.
SLOW = {"fourier-closed": 0.2, "fourier-paths": 0.3, "fourier-test": 0.3, "window-lines": 0.2}


class Trial:
    """The random numbers for one problem, and a record of what was done with it."""

    def __init__(self, kind, seed, force=()):
        self.rng = random.Random(f"{kind} {seed}")
        self.force = force
        self.statement = None
        self.compared = self.unanswered = 0
        self.runs = Counter()

    def state(self, maker, *data, **keywords):
        """The Problem or Model with these keywords. `data` is the rest of what is asked about."""
        self.statement = self.statement or f"{keywords} {data}"
        return maker(**keywords)

    def drawn(self, routes, count):
        """About so many of the routes, or those in `force`. Later numbers do not depend on it."""
        some = [r for r in routes if self.rng.random() * len(routes) < count * SLOW.get(r.name, 1)]
        return [route for route in routes if route.name in self.force] if self.force else some

    def answers(self, question, routes, count, default=True, **options):
        """The default answer, and those of about `count` drawn routes, if they cover it."""
        if default:
            yield question(**options)
        for route in self.drawn(routes, count):
            try:
                with current().probe(seconds=FORCED_SECONDS).running(), _without_remedies():
                    found = question(method=route.name, **options)
            except em.InputError as error:
                assert "does not cover" in str(error) or "Unknown method" in str(error), error
            except em.TooExpensiveError:
                pass
            else:
                yield found

    def confirm(self, holds, *shown):
        """Counts one answer that was compared with its reference."""
        self.compared += 1
        assert holds, shown

    def same(self, found, expected):
        self.confirm(found == expected, found, expected)

    def refuses(self, error, question):
        try:
            found = question()
        except error:
            self.compared += 1
        else:
            self.confirm(False, found, error)

    def agree(self, found, values, digits, signed=False):
        """The numbers of one answer equal the values, or enclose them to so many digits.

        Without digits, Fractions must be met exactly, and other values to 15 digits. A `signed`
        number is a difference, whose enclosure may be absolute if it holds 0.
        """
        pairs = list(zip(found, values, strict=True))
        self.confirm(all(_agrees(*pair, digits, signed) for pair in pairs), digits, *pairs)


@contextmanager
def _without_remedies():
    """A refusal searches for the digits and the n that would fit, which nobody reads here."""
    saved = planning.fewer_digits, planning.smaller_size
    planning.fewer_digits = planning.smaller_size = lambda *_: None
    try:
        yield
    finally:
        planning.fewer_digits, planning.smaller_size = saved


def _agrees(found, value, digits, signed):
    slack = 0
    if not isinstance(value, Fraction | int):
        value, digits = fraction(value), digits or 15
        slack = TIE * (abs(value) + signed)
        if not isinstance(found, em.Ball):
            return abs(Fraction(found) - value) <= slack
    elif digits is None:
        return not isinstance(found, em.Ball) and found == value
    low, high = fraction(found.lower), fraction(found.upper)
    size = 1 if signed and low <= 0 <= high else abs(value)
    return low - slack <= value <= high + slack and (high - low) * 10**digits <= size


def counting_runs(record):
    """A context in which `record(name)` is called when a plan of a route first runs.

    A result names only a group of routes, and may do so even if the set needed no algorithm.
    """
    own = Route.plan.__get__

    def counted(route):
        def plan(subject, *arguments):
            found = own(route)(subject, *arguments)
            if found is None or getattr(found.run, "route", None) == route.name:
                return found
            pending = [route.name] if getattr(subject, "systems", True) else []

            def run(*more):
                result = found.run(*more)
                if pending:
                    record(pending.pop())
                return result

            run.route = route.name
            return found._replace(run=run)

        return plan

    return patch.object(Route, "plan", property(counted))
