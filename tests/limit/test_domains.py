"""Projections and verdicts where a formula is undefined or infinite near the answer."""

import random
from fractions import Fraction
from itertools import permutations

import pytest
from flint import fmpq
from hypothesis import settings

import exactmaxent as em
from exactmaxent.formula import values
from exactmaxent.formula.comparisons import SIGNS
from exactmaxent.geometry.decomposition import cells
from exactmaxent.geometry.domains import Rewriter
from exactmaxent.limit.candidate import CellMinima
from exactmaxent.limit.permutations import Symmetries

ONE_POINT = "(sqrt(p1) >= 3/4 and sqrt(9/16 - p1) <= 1) or p1 >= 0.9"
R = {"r": ["1/2", "1/4", "1/4"]}
INFINITE = "(min(I(q,p), I(r,p)) >= 1 and p1 == 0 and p2 == p3) or p1 >= 0.9"
ROOT = "p3 > 0 and sqrt(p3*(p1 - 0.6)) <= 1"


def exact(limit):
    assert limit.proved
    return [[x.exact for x in point] for point in limit.points]


def fractions(text):
    return [list(map(Fraction, point.split())) for point in text.split(",")]


@pytest.mark.parametrize("claim", ["maxprob", "expoc", "sanov", "clln"])
def test_a_piece_that_a_root_confines_to_one_point_breaks_the_theorems(claim):
    assert em.verify(claim, em.Problem([1, 1], where=ONE_POINT), 16).verdict == "fails"


@pytest.mark.parametrize(
    ("size", "where", "expected"),
    [
        (2, ONE_POINT, "9/16 7/16"),
        (2, ONE_POINT.replace(">= 3/4", "> 3/4"), "0.9 0.1"),
        (3, INFINITE, "0 1/2 1/2"),
        (3, "(max(I(q,p), I(r,p)) >= 1 and p1*p2 == 0) or p1 >= 0.9", "0 1/2 1/2, 1/2 0 1/2"),
        (2, "log(p1 - 0.6) <= 0", "0.6 0.4"),
        (3, "log(p1 - 0.6) + p2^2 <= 0 and p1*p2 >= 0.15", "0.6 0.25 0.15"),
        (3, "1/(p1 - 0.3) + exp(p2) <= 5", "0.3 0.35 0.35"),
        (3, "E[sqrt(p - 0.4)] <= 1", "0 1/2 1/2, 1/2 0 1/2, 1/2 1/2 0"),
        (3, "sqrt(p1) + sqrt(p2) <= 0", "0 0 1"),
    ],
)
def test_the_edge_of_a_domain_holds_the_projection(size, where, expected):
    problem = em.Problem([1] * size, R if size == 3 else None, where)
    assert exact(em.iprojection(problem)) == fractions(expected)


@pytest.mark.parametrize("where", [ROOT, ROOT.replace(" <= 1", " + p2^2 <= 1")])
def test_a_value_on_a_face_says_nothing_of_the_points_beside_it(where):
    assert exact(em.lprojection(em.Model([1, 2, 3], where), [1, 1, 0])) == fractions("0.6 0.4 0")


def test_no_proof_rests_on_the_domain_having_been_stated(monkeypatch):
    monkeypatch.setattr(Rewriter, "cases", lambda *_: None)
    empty_piece = em.Problem([1, 1], where=ONE_POINT.replace(">= 3/4", "> 3/4"))
    assert not em.iprojection(empty_piece).proved
    assert not em.lprojection(em.Model([1, 2, 3], ROOT), [1, 1, 0]).proved
    assert em.verify("sanov", em.Problem([1, 1], where=ONE_POINT), 16).verdict == "undecided"


def test_a_constraint_whose_domain_binds_has_no_multiplier_of_zero():
    limit = em.iprojection(em.Problem([1, 1, 1], where="sqrt(p1 - 0.6) <= 1 and p2 <= 0.9"))
    assert limit.multipliers[0] is None and limit.multipliers[1].exact == 0


def test_a_level_of_entropy_inside_a_polytope_is_a_continuum():
    die = em.Problem(x=range(1, 7), where=["E[x] == 4", "H(p) <= 1.5"])
    limit = em.iprojection(die)
    assert limit.proved and f"{limit.divergence:.10f}" == "0.2917594692"  # log 6 - 1.5
    with pytest.raises(em.InputError, match="continuum"):
        _ = limit.p


@pytest.mark.parametrize(("other", "is_level"), [("p1 >= 0.9", True), ("p1 >= 0.4", False)])
def test_a_level_competes_with_the_other_pieces_of_a_union(other, is_level):
    limit = em.iprojection(em.Problem([1, 1, 1], where=f"I(p, q) >= 0.1 or {other}"))
    assert limit.proved and ("continuum" in str(limit)) == is_level


def test_an_unproved_projection_comes_with_all_its_permutations():
    limit = em.iprojection(em.Problem([1] * 10, where="E[p + p*log(p)^2/100] >= 0.5"))
    assert not limit.proved
    points = [tuple(map(str, point)) for point in limit.points]
    assert len(set(points)) == 10 and len({tuple(sorted(point)) for point in points}) == 1
    with pytest.raises(em.InputError, match="10 projections"):
        _ = limit.p


@pytest.mark.parametrize(
    ("q", "where", "order"),
    [
        ([1] * 5, "H(p) + E[p] <= 1", 120),
        ([1, 1, 2, 2, 2], "E[p] >= 0.4", 12),
        ([1] * 5, "H(p) + Var[x] <= 2", 2),
        ([1] * 5, "p1*p2 + p2*p3 + p3*p4 + p4*p5 + p5*p1 >= 0.24", 10),
        ([1] * 4, "p1*p4 == p2*p3 and p1 + p4 != 1/2", 8),
        ([1] * 4, "p1 >= 0.5 or 2*p2 >= 1 or p3 > 0.5", 2),
        ([1] * 4, "E[x^2] == 7", 1),
    ],
)
def test_the_generators_give_every_symmetry(q, where, order):
    problem = em.Problem(q, where=where)
    found = Symmetries(problem.region(), range(len(q)), problem.law.q)
    generators, group = list(found.generators()), [tuple(range(len(q)))]
    for names in group:
        group += {tuple(names[i] for i in g) for g in generators} - set(group)
    assert len(group) == order
    assert set(group) == set(filter(found.holds, permutations(range(len(q)))))


def _term(rng, depth, in_mean=False):
    letter = f"p{rng.randint(1, 3)}"
    if not depth:
        own = ["p", "(p - 1/4)", "(x - 2)", "r"] if in_mean else ["I(q, p)", "I(r, p)", "I(p, r)"]
        return rng.choice([letter, f"({letter} - 1/4)", f"(1/2 - {letter})", "(p1 - p2)", *own])
    a, b = (_term(rng, rng.randrange(depth), in_mean) for _ in range(2))
    forms = [f"{name}({a})" for name in ("sqrt", "log", "abs", "exp", "-")]
    forms += [f"({a} {op} {b})" for op in "+-*/"] + [f"max({a}, {b})", f"min({a}, {b})"]
    forms += [f"({a})^(-1/2)", f"({a})^(-2)", f"({a}*log({b}))"]
    if not in_mean:
        forms.append(f"E[x*{_term(rng, depth - 1, True)}]")
    return rng.choice(forms)


def _holds(cell, p):
    sides = ((values.side(c.function.exact_at(p)), c.relation) for c in cell.curved)
    return cell.polytope.contains(p) and all(side in SIGNS[relation] for side, relation in sides)


def test_the_cells_of_a_random_formula_hold_exactly_its_types():
    """At n = 4 most types lie on a face or on the edge of a domain."""
    seeds, compared = range(max(150, 2 * settings().max_examples)), 0
    every = list(em.types(em.Problem([1, 1, 1]), 4))
    for rng in map(random.Random, seeds):
        where = f"{_term(rng, 3)} {rng.choice(list(SIGNS))} {rng.choice(['0', '1/2', '-1', 'p3'])}"
        try:
            problem = em.Problem([1, 1, 1], {"x": [1, 2, 3], "r": ["1/2", "1/2", 0]}, where)
            expected = set(em.types(problem, 4))
            parts = list(cells(problem.region(), range(3)))
            found = {k for k in every if any(_holds(c, [fmpq(i, 4) for i in k]) for c in parts)}
        except em.Error:
            continue
        assert found == expected, where
        compared += 1
    assert compared >= 0.8 * len(seeds)


def test_a_set_that_holds_a_vertex_gets_an_answer_when_the_search_finds_nothing(monkeypatch):
    monkeypatch.setattr("exactmaxent.limit.minimum._search", lambda _, top: CellMinima(top))
    limit = em.iprojection(em.Problem([1] * 45, where="E[p] >= 0.3"))
    assert not limit.proved and len(limit.points) == 45
    assert sum(x.exact**2 for x in limit.points[0]) == pytest.approx(0.3, abs=1e-8)


def test_p_is_refused_where_an_unproved_point_may_lie_in_a_continuum():
    found = em.lprojection(em.Model([0, 1, 2], "p1 <= 1/2 and p2^2 + 2*p3^2 <= 3/16"), [1, 0, 0])
    assert not found.proved and found.points
    with pytest.raises(em.UndecidedError, match="many projections"):
        _ = found.p


def test_a_level_is_a_continuum_only_where_the_other_curves_leave_room():
    roomy = em.iprojection(em.Problem([1] * 9, where="H(p) <= 2 and Var[x] >= 1"))
    assert roomy.proved and "continuum" in str(roomy)
    beyond = em.iprojection(em.Problem([1, 2, 3], where="I(p, q) >= 0.01 and p1*p2 >= 0.2"))
    alone = em.iprojection(em.Problem([1, 2, 3], where="p1*p2 >= 0.2"))
    assert beyond.proved and list(map(str, beyond.p)) == list(map(str, alone.p))


@pytest.mark.parametrize(
    ("where", "is_limit"),
    [
        ("(E[x^2] - 1/2)/E[x] == 0", True),
        ("log(p1 - 0.6) + p2^2 <= 0", True),
        ("sqrt(p1 - 0.6) + p2^2 <= 1", False),
        ("p1/p2 >= 2", False),
    ],
)
def test_a_note_says_when_the_formula_is_undefined_at_the_projection(where, is_limit):
    limit = em.iprojection(em.Problem(x=[-1, 0, 1], where=where))
    assert limit.proved and ("closure" in str(limit)) == is_limit
