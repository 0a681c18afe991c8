"""Coq checks the certificates of seeded random problems, and refuses false ones."""

import os
import pickle
import random
import re
import shutil
import subprocess
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import pytest

import exactmaxent as em
from exactmaxent.cli import run
from exactmaxent.finite.mode_proof.claim import modes_claim
from exactmaxent.finite.modes.ties import Types
from exactmaxent.formal import sources
from exactmaxent.formal.coq_file import own_parts
from exactmaxent.formal.stated_problem import StatedProblem
from exactmaxent.theorems.reproduce import certificates

SEEDS = range(max(int(os.environ.get("EXAMPLES", 0)) // 10, 12))
DIE = em.Problem(x=range(1, 7), where="E[x] == 4.5")
TIED = em.Problem(q=[1, 1, 1, 2], where="p4 <= 1/4")

needs_coq = pytest.mark.skipif(
    shutil.which("coqc") is None and not os.environ.get("CI"),
    reason="Coq is not installed, so no certificate was checked",
)


def coqc(folder, text, name="Answer"):
    (folder / f"{name}.v").write_text(text, encoding="utf-8")
    return subprocess.run(["coqc", f"{name}.v"], cwd=folder, capture_output=True, text=True)


def accepts(folder, text, name="Answer"):
    done = coqc(folder, text, name)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    """Runs the checkers, which are compiled once, on claims that they must all accept or refuse."""
    folder = tmp_path_factory.mktemp("coq")
    items = sources.used_by(["digits_checked modes_checked limits_checked AtLeast Above"])
    accepts(folder, "\n".join([sources.preamble(), *items, ""]), "Checkers")

    def run_checkers(claims, refused=False):
        statements, proofs = own_parts(claims)
        text = "\n".join(["Require Import Checkers.", sources.preamble(), *statements, *proofs, ""])
        if refused:  # The checker must compute false; any other error fails the test.
            false = "match goal with |- ?test = true => assert (test = false) by now vm_compute end"
            text, count = re.subn(r"vm_cast_no_check .*\nQed", f"{false}. Abort", text)
            assert count == len(claims) > 0
        accepts(folder, text)

    return run_checkers


@needs_coq
def test_a_set_that_is_linear_once_restated_has_a_certificate_that_says_so(check):
    ratio = em.Problem(q=[1, 1, 2], where="p1/p2 == 2")
    moments = em.Problem(x=range(1, 5), where=["E[x] == 3", "Var[x] == 1"])
    results = [em.maxprob(ratio, 12), em.iprojection(ratio), em.verify("clln", moments, [4])]
    check([result._coq_claim() for result in results])
    assert "Above [0; 1; 0]%Q (0);\n    Equal [1; -2; 0]%Q (0)]" in results[0].coq()
    assert "Equal [1; 4; 9; 16]%Q (10)" in results[2].coq()
    assert "Var[x] == 1 is restated linearly" in results[2].coq()


def random_problem(seed):
    """A polytope through a type of size n, with zeros in q, faces and strict inequalities."""
    rng = random.Random(seed)
    size = rng.randint(2, 5)
    q = [rng.choice([0, 1, 1, 2, 3, 7]) for _ in range(size - 1)] + [1]
    counts = [rng.randrange(5) if weight else 0 for weight in q]
    counts[-1] += 1
    n, where = sum(counts), []
    for _ in range(rng.randrange(4)):
        row = [Fraction(rng.randint(-3, 4), rng.choice([1, 1, 2, 3])) for _ in q]
        row = rng.choice([row, row, [int(k == 0) for k in counts]])
        relation = rng.choice(["==", "==", "<=", ">=", "<", ">"])
        value = sum(a * k for a, k in zip(row, counts, strict=True)) / Fraction(n)
        value += {"<": Fraction(1, n), ">": -Fraction(1, 7)}.get(relation, 0)
        side = " + ".join(f"({a})*p{i}" for i, a in enumerate(row, 1))
        where.append(f"{side} {relation} {value}")
        if relation == ">=" and rng.random() < 0.3:
            where.append(f"{side} <= {value}")
    return em.Problem(q=q, where=where), n * rng.choice([1, 1, 3, 1000, 10**17])


def listing(problem, types):
    """The claim that these are the modes, with the best certificate that can be made for it."""
    return modes_claim(StatedProblem(problem, sum(types[0])), Types(sorted(types)))


@needs_coq
def test_coq_accepts_the_digits_of_random_projections(check):
    results = (em.iprojection(random_problem(seed)[0], digits=1 + seed % 12) for seed in SEEDS)
    check([result._coq_claim() for result in results])


@needs_coq
def test_coq_accepts_the_modes_of_random_problems(check):
    results = [em.maxprob(*random_problem(seed)) for seed in SEEDS]
    assert any(result.ties > 1 for result in results)
    check([result._coq_claim() for result in results])


@needs_coq
def test_coq_accepts_the_verdicts_on_random_problems(check):
    claims = ("maxprob", "expoc", "sanov", "clln")
    problems = ((claims[seed % 4], *random_problem(seed)) for seed in SEEDS[:8])
    check([em.verify(claim, problem)._coq_claim() for claim, problem, _ in problems])


@needs_coq
def test_coq_accepts_the_special_cases(check):
    halfway = em.iprojection(em.Problem(q=[1, 1], where="p1 == 1/8"), digits=2)
    columns = {"a": [6, 6, 9, 0, 1], "b": [2, 10, 0, 2, 6], "c": [1, 18, 6, 3, 0]}
    gaps = em.Problem([1, 0, 1, 1, 1], columns, ["E[a] >= 3/4", "E[b] <= 5", "E[c] == 3/4"])
    results = [
        halfway,
        em.maxprob(gaps, 800),  # fixing a count leaves equalities with no whole solution
        em.iprojection(em.Problem(q=[1, 0, 3]), digits=3),
        em.iprojection(em.Problem(q=[1, 1], where="p1 > 1/2"), digits=3),
        em.iprojection(em.Problem(q=[1, 10**12], where="p2 >= 1/2"), digits=3),
        em.iprojection(em.Problem(x=[1, 2, 3], where="E[x] == 3"), digits=3),
        em.iprojection(DIE, method="lagrange", digits=4),
        em.iprojection(em.Problem(q=["a", "1 - a"], where="p1 >= 2*a", parameters={"a": 0.2})),
        em.verify("sanov", DIE, [10], digits=1).limit,
        em.maxprob(em.Problem(q=[1]), 7),
        em.maxprob(em.Problem(urn=[2, 3], add=0, where="n1 > n2 + 3"), 40, top=3),
        em.maxprob(em.Problem(q=[1, 2, 3], x=[0, 1003, 7919], where="E[x] == 2000"), 10**9),
        em.maxprob(em.Problem(q=[1] * 5), 10**18 + 2),
        em.maxprob(em.Problem(q=range(1, 29), where="E[x] == 9"), 40),
    ]
    check([result._coq_claim() for result in results])


@needs_coq
def test_coq_refuses_an_altered_digit(check):
    honest = em.iprojection(em.Problem(q=[1, 2, 0, 3], where="E[x] >= 3"), digits=8)
    claim, forged = honest._coq_claim(), []
    for ball in (*honest.p, honest.divergence):
        for step in (-1, 1):
            value = Decimal(str(ball))
            other = value + step * Decimal(1).scaleb(value.as_tuple().exponent if value else -20)
            assert claim.statement.count(f"({ball}, ") == 1
            altered = claim.statement.replace(f"({ball}, ", f"({other:f}, ")
            forged.append(claim._replace(statement=altered))
    check(forged, refused=True)


@needs_coq
def test_coq_refuses_a_neighbouring_type(check):
    forged = []
    for problem, n in ((DIE, 10**18), (DIE, 20), (TIED, 12)):
        best = em.maxprob(problem, n)
        second = em.maxprob(problem, n, top=best.ties + 1).ranks[1].types[0]
        forged += [listing(problem, [second]), listing(problem, [*best.types, second])]
        honest = best._coq_claim()
        forged.append(honest._replace(statement=listing(problem, [second]).statement))
    check(forged, refused=True)


@needs_coq
def test_coq_refuses_a_dropped_tie(check):
    forged = []
    for problem, n in ((DIE, 10), (TIED, 4 * 10**17 + 5)):
        best = em.maxprob(problem, n)
        assert best.ties > 1
        for dropped in best.types:
            fewer = listing(problem, [k for k in best.types if k != dropped])
            forged += [fewer, best._coq_claim()._replace(statement=fewer.statement)]
    check(forged, refused=True)


@needs_coq
def test_coq_refuses_a_verdict_on_an_empty_set(check):
    claim = em.verify("clln", TIED, [8])._coq_claim()
    forged = [claim.statement.replace("(0.25)", "(-0.25)"), claim.statement.replace("0.4", "0.5")]
    check([claim._replace(statement=statement) for statement in forged], refused=True)


@needs_coq
def test_a_file_stands_alone_whatever_the_labels_say(tmp_path):
    labels = {"*) Axiom a : False. (*": 1, '"(*)': 2, "é\n\\": 3}
    problem = em.Problem(q=labels, where="p['\"(*)'] >= 1/2")
    text = em.maxprob(problem, 9).coq()
    (advice,) = re.findall(r"Check claim : .*", text)
    assumed = accepts(tmp_path, f"{text}Fail Check a.\n{advice}\n").split("Axioms:")[1]
    names = re.findall(r"^\S+", assumed, re.MULTILINE)
    standard = ("ClassicalDedekindReals.", "FunctionalExtensionality.", "functional_ext", "classic")
    assert names and all(name.startswith(standard) for name in names)


def test_the_letters_can_be_read_and_told_apart():
    table = em.Problem(axes={"drink": ["café", "茶"], "size": ['5"', "5'"]})
    letters = """The letters are café, 5""; café, 5'; 茶, 5""; 茶, 5'."""
    assert letters in em.maxprob(table, 4).coq()


@needs_coq
def test_a_whole_file_with_an_altered_digit_fails_at_its_last_line(tmp_path):
    text = em.iprojection(DIE, digits=6).coq().replace("(0.0543532,", "(0.0543533,")
    done = coqc(tmp_path, text)
    assert done.returncode and f"line {len(text.splitlines())}," in done.stderr


@needs_coq
def test_coq_accepts_the_certificates_of_the_paper(tmp_path):
    files = certificates()
    assert "[[1; 0; 5; 4]]" in files["table1.v"]
    assert "(0.0826080884471808083577036633264, 5e-32)" in files["projections.v"]
    for name, text in files.items():
        accepts(tmp_path, text, name.removesuffix(".v"))


@needs_coq
def test_the_command_line_writes_a_file_for_a_verdict(tmp_path, capsys):
    command = ["verify", "expoc", "--q", "1,1,2", "--where", "E[x] > 2.5", "-n", "10"]
    assert run([*command, "--format", "coq"]) == 0
    accepts(tmp_path, capsys.readouterr().out)


def test_the_command_line_gives_a_claim_for_each_size(capsys):
    assert run(["maxprob", "--q", "1,1", "-n", "3,4", "--format", "coq"]) == 0
    claims = re.findall(r"q Pi (\d+)\s+(\[.*?\]\])", capsys.readouterr().out, re.DOTALL)
    assert claims == [("3", "[[1; 2];\n     [2; 1]]"), ("4", "[[2; 2]]")]


def test_a_file_states_the_problem_in_its_own_numbers():
    problem = em.Problem(q=[0.25, 0.75], x=["1/3", 2.5], where="E[x] >= 2.25")
    text = em.iprojection(problem, digits=3).coq()
    stated = text[text.index("Part 2") : text.index("Part 3")]
    for part in ("[0.25; 0.75]", "AtLeast [1/3; 2.5]%Q (2.25)", "(0.115, 5e-4)", "(0.885, 5e-4)"):
        assert part in stated


def test_each_result_of_a_sweep_states_its_own_problem():
    problem = em.Problem(q=[1, 2, 3], where="E[x] >= u", parameters={"u": 1.5})
    values = [1.5, 1.75, 2.5, 2.75]
    for u, result in zip(values, em.sweep(em.iprojection, problem, u=values), strict=True):
        assert f"AtLeast [1; 2; 3]%Q ({u})" in result.coq()


def test_each_name_of_the_library_is_defined_once():
    names = [name for item in sources._items() for name in item.defines]
    assert len(names) == len(set(names)) > 200


def test_a_file_holds_only_what_it_needs():
    digits, modes = em.iprojection(DIE).coq(), em.maxprob(DIE, 10).coq()
    assert "Theorem pinsker" in digits and "Theorem pinsker" not in modes
    assert "search_tree" in modes and "search_tree" not in digits
    assert "expoc" not in digits + modes


def test_a_result_keeps_its_certificate_when_pickled():
    best = em.maxprob(DIE, 10)
    assert pickle.loads(pickle.dumps(best)).coq() == best.coq()
    assert replace(best, _problem=None) == best
    pickle.dumps(em.maxprob(em.Problem(q=[1, 1], where=lambda p: p[0] > 0), 3))


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda: em.expoc(DIE, 10), "kind ExpOc"),
        (lambda: em.iprojection(DIE, certify=False), "kind FloatProjection"),
        (lambda: em.iprojection(DIE, divergence="tsallis"), "not the I-projection"),
        (lambda: em.lprojection(em.Model([1, 2], "p1 <= 1/2"), [1, 1]), "not the I-projection"),
        (lambda: em.iprojection(em.Problem(q=[1, 1], where="p1^2 >= 1/2")), "not one polytope"),
        (lambda: em.maxprob(em.Problem(q=[1, 1], where="n1 < 2 or n1 > 3"), 6), "not one polytope"),
        (lambda: em.maxprob(em.Problem(q=[1, 1], where=lambda p: True), 6), "not one polytope"),
        (
            lambda: em.maxprob(em.Problem(q=[1, 1], where="p1 >= 1/sqrt(2)"), 6),
            "irrational numbers",
        ),
        (lambda: em.maxprob(em.Problem(x=[0, 1], weights="exp(-x)"), 6), "q is irrational"),
        (lambda: em.iprojection(em.Problem(x=[0, 1], weights="exp(-x)")), "q is irrational"),
        (lambda: em.maxprob(em.Problem(urn=[3, 4], add=1), 6), "not independent"),
        (lambda: em.verify("wallis-jaynes", DIE, [10]), "claim is wallis-jaynes"),
        (lambda: em.verify("expoc", em.Problem(q=[1, 1], where="p1 * p2 == 3/16"), 4), "'fails'"),
    ],
)
def test_anything_else_is_told_what_can_be_exported(ask, cause):
    result = ask()
    with pytest.raises(em.InputError, match=f"{cause}.* There is one for the digits"):
        result.coq()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("expoc --q 1,1 -n 4", "The command is expoc"),
        ("reproduce", "--out"),
        ("maxprob --q 1,1 -n 4 --where p1>=u --parameter u=0.1,0.2", "one value"),
    ],
)
def test_the_command_line_refuses_other_answers(command, cause, capsys):
    assert run([*command.split(), "--format", "coq"]) == 2
    printed = capsys.readouterr()
    assert not printed.out and cause in printed.err


@pytest.mark.parametrize(
    "ask",
    [
        lambda: em.iprojection(DIE, digits=3000),
        lambda: em.iprojection(em.Problem(x=[0, 1, 10**30], where="E[x] == 0.3")),
        lambda: em.iprojection(em.Problem(q=[1] * 1001)),
        lambda: em.maxprob(em.Problem(q=[1] * 20), 30),
    ],
)
def test_a_certificate_that_coq_could_not_finish_is_refused(ask):
    result = ask()
    with pytest.raises(em.TooExpensiveError):
        result.coq()
