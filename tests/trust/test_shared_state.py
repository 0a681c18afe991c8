"""Answers depend neither on other threads nor on the caller's numerical settings."""

import decimal
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import calls
import flint
import mpmath
import numpy as np
import pytest
import sympy

import exactmaxent as em
from exactmaxent.caching import cached_property


def settings():
    context = decimal.getcontext()
    return mpmath.mp.prec, flint.ctx.prec, flint.ctx.cap, repr(context), np.geterr()


@pytest.fixture(scope="module")
def serial():
    return [calls.answer(one) for one in calls.CALLS]


def differences(answers, expected):
    pairs = zip(calls.CALLS, answers, expected, strict=True)
    return [(one, found, wanted) for one, found, wanted in pairs if found != wanted]


def test_every_public_name_is_called():
    """Errors and results are not called, but come out of the calls."""
    classes = {name: getattr(em, name) for name in em.__all__ if name[0].isupper()}
    made = (em.Error, em.Result, em.Integer, em.Sweep, em.Transition)
    outputs = {name for name, kind in classes.items() if issubclass(kind, made)}
    assert set(em.__all__) - outputs <= {one.path for one in calls.CALLS}


@pytest.mark.parametrize(("bits", "terms", "digits"), [(2, 1, 1), (3000, 50, 500)])
def test_the_settings_of_the_caller_are_neither_read_nor_changed(
    serial, monkeypatch, bits, terms, digits
):
    monkeypatch.setattr(flint.ctx, "prec", bits)
    monkeypatch.setattr(flint.ctx, "cap", terms)
    strict = decimal.Context(digits, decimal.ROUND_UP, Emin=-9, Emax=9, capitals=0)
    strict.traps = dict.fromkeys(strict.traps, True)
    calls.subjects.cache_clear()
    answers = []
    with mpmath.workdps(digits), decimal.localcontext(strict):
        before = settings()
        for one in calls.CALLS:
            answers.append(calls.answer(one))
            assert settings() == before, one
    assert differences(answers, serial) == []


def test_an_mpf_is_read_alike_at_any_precision():
    with mpmath.workdps(50):
        tenth, long = mpmath.mpf("0.1"), mpmath.mpf(2**70 + 1)
    with mpmath.workdps(6000):
        third = mpmath.mpf(1) / 3
    with mpmath.workdps(3):
        assert (em.Exact(tenth), em.Exact(long)) == (em.Exact(1, 10), 2**70 + 1)
        assert abs(3 * em.Exact(third) - 1) < em.Exact(1, 10**5990)
    with pytest.raises(em.InputError):
        em.Exact(mpmath.pi)


def test_a_step_is_decided_alike_at_any_precision(monkeypatch):
    monkeypatch.setattr(flint.ctx, "prec", 2)
    left = sympy.log(sympy.log(3) - sympy.sin(1) - sympy.Rational(1, 4))
    assert em.Derivation().step(left, "<", 0).checked


def test_a_cached_property_makes_no_thread_wait_for_another():
    meeting = threading.Barrier(2)

    class Slow:
        @cached_property
        def place(self):
            return meeting.wait(timeout=30)

    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(lambda _: Slow().place, range(2))) == {0, 1}


@pytest.mark.parametrize("seed", range(max(1, int(os.environ.get("EXAMPLES", "50")) // 150)))
def test_threads_in_a_fresh_process_give_the_serial_answers(serial, seed):
    command = [sys.executable, calls.__file__, str(seed)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    for answers in json.loads(done.stdout):
        assert differences(answers, serial) == []
