import pickle

import pytest
import sympy

import exactmaxent as em
from exactmaxent.display.table import latex_document
from exactmaxent.limit import lagrange
from exactmaxent.symbolic import setting as module
from exactmaxent.symbolic.checks import FalseStepError

PROBLEMS = [
    em.Problem(q=[1, 2]),
    em.Problem(q=[1, 1, 1, 0], x=range(4), where="E[x] == 3/2"),
    em.Problem(x=[1, 2, 3], where="E[x] == 3"),
    em.Problem(x=[0, 1, "sqrt(2)"], where="E[x] == 1"),
    em.Problem(x=[-1.5, 0.25, 7, 1000], where="E[x] == -1/3"),
    em.Problem(x=range(6), where=["E[log(x)] == 1", "E[2*log(x)] == 2", "p2 + p3 == 2*p6"]),
    em.Problem(x=range(20), where=["E[x] == 7", "E[x^2 - 1] == 70", "E[(x - 7)^3] == 5"]),
    em.Problem(x={"é_ε": range(12), "z": [1, -1] * 6}, where="E[é_ε*z] == 1/7"),
    em.Problem(x=range(60), where="E[x] == 20"),
]


def test_the_derivation_of_jaynes_die(die):
    derivation = em.derive(die)
    titles = [
        "The problem",
        "The Lagrangian",
        "Stationarity",
        "The exponential form",
        "The multiplier",
        "The solution",
    ]
    assert [step.title for step in derivation.steps] == titles
    assert "3 z^{5} + z^{4} - z^{3} - 3 z^{2} - 5 z - 7" in derivation.latex()
    assert r"\lambda &\approx 0.371048938081033" in derivation.latex()
    assert pickle.loads(pickle.dumps(derivation)) == derivation


def test_the_positive_root_is_given_in_closed_form():
    assert "z = (1 + sqrt(13))/2" in str(em.derive(PROBLEMS[1]))


def test_fragments_compile_together(compile_latex):
    compile_latex(latex_document("\n".join(em.derive(problem).latex() for problem in PROBLEMS)))


def test_a_document_with_many_digits_compiles(example, compile_latex):
    compile_latex(em.derive(example, digits=300).latex(document=True))


@pytest.mark.parametrize("field", ["derivative", "stationary"])
def test_a_flipped_sign_is_caught(example, monkeypatch, field):
    true = lagrange.conditions(1)
    flipped = getattr(true, field).subs(true.multipliers[0], -true.multipliers[0])
    monkeypatch.setattr(module, "conditions", lambda _: true._replace(**{field: flipped}))
    with pytest.raises(FalseStepError):
        em.derive(example)


def test_a_wrong_coefficient_is_caught(example, monkeypatch):
    def off(value):
        return lagrange.to_sympy(value) + (sympy.Rational(1, 10**9) if value == 4 else 0)

    monkeypatch.setattr(module, "to_sympy", off)
    with pytest.raises(FalseStepError):
        em.derive(example)


def test_an_inequality_is_refused_with_a_remedy():
    with pytest.raises(em.InputError, match="write them with =="):
        em.derive(em.Problem(q=[1, 1], where="p1 >= 0.7"))
