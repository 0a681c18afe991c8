"""A small part of the campaign of `campaign.py`, and faults that it must catch."""

import os
import signal
import subprocess
import sys
from functools import cache
from itertools import product

import campaign
import pytest

from exactmaxent.finite.counts import barvinok

EXAMPLES = max(int(os.environ.get("EXAMPLES", "0")), 24)


@cache
def totals(kind):
    share, _ = campaign.KINDS[kind]
    return campaign.run(range(max(EXAMPLES, share)), kind)


@pytest.mark.parametrize("kind", campaign.KINDS)
def test_each_kind_of_problem_agrees_with_its_definition(kind):
    found = totals(kind)
    assert not found["failures"]
    assert found["answers"] >= 0.5 * found["problems"] >= 2 * found["unanswered"]


def test_every_route_runs_on_some_problem():
    waiting = set(campaign.ROUTES).difference(*(totals(kind).runs for kind in campaign.KINDS))
    cheap = [kind for kind, (share, _) in campaign.KINDS.items() if share >= 5]
    for seed, kind in product(range(100), [*cheap, "long-gibbs", "dirichlet", "windows"]):
        found = campaign.run([seed], kind, waiting)
        assert not found["failures"]
        waiting -= found.runs.keys()
        if not waiting:
            break
    assert not waiting


def test_a_route_that_is_switched_off_gets_no_credit(monkeypatch):
    monkeypatch.setattr(barvinok, "plan", lambda _: None)
    found = campaign.run(range(30), "draws-one-row", ["barvinok"])
    assert not found["failures"] and found.runs["bostan-mori"] and not found.runs["barvinok"]


def test_a_wrong_route_is_reported_with_its_seed(monkeypatch, capsys):
    plan = barvinok.plan
    monkeypatch.setattr(barvinok, "plan", lambda working: plan(working)._replace(run=lambda: -1))
    assert campaign.run(range(30), "draws-one-row", ["barvinok"])["failures"]
    first, last, _, kind, *force = capsys.readouterr().out.split("campaign.py")[-1].split()
    assert campaign.run(range(int(first), int(last)), kind, force[1:])["failures"] == 1


def test_a_campaign_that_is_stopped_gives_its_totals():
    command = [sys.executable, campaign.__file__, "0", "100000", "--kind", "candidates"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        progress = process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        report = process.stdout.read()
    assert " 0 failures" in progress and "candidates" in report and process.returncode == 1


@pytest.mark.parametrize(("kind", "seed"), [("curved-sets", 734796), ("curved-projection", 161)])
def test_a_degenerate_problem_passes(kind, seed):
    found = campaign.run([seed], kind)
    assert found["answers"] and not found["failures"]
