"""The conventions of the public names, and the examples in all docstrings."""

import ast
import dataclasses
import doctest
import inspect
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import exactmaxent as em

ROOT = Path(__file__).parents[1]
PACKAGE = Path(em.__file__).parent
DOCS = "".join(page.read_text("utf-8") for page in (ROOT / "docs").rglob("*.md"))
PUBLIC = {name: getattr(em, name) for name in em.__all__}
CLASSES = {name: kind for name, kind in PUBLIC.items() if inspect.isclass(kind)}
RESULTS = {name: kind for name, kind in CLASSES.items() if em.Result in kind.__mro__[1:]}
ERRORS = {name for name, kind in CLASSES.items() if issubclass(kind, em.Error)}
MADE_BY_USERS = ("Ball", "Derivation", "Exact", "Family", "Model", "Problem", "Table")


def methods():
    """Those that the manual names, each in the class that first has it."""
    for name, kind in CLASSES.items():
        for attribute in vars(kind):
            found = getattr(kind, attribute)
            is_new = not any(hasattr(base, attribute) for base in kind.__mro__[1:])
            is_ours = is_new and (inspect.isfunction(found) or inspect.ismethod(found))
            if (
                is_ours
                and re.search(rf"\.{attribute}[(`]|`{attribute}\(", DOCS)
                and attribute[0] != "_"
            ):
                yield f"{name}.{attribute}", found


FUNCTIONS = {name: f for name, f in PUBLIC.items() if inspect.isfunction(f)} | dict(methods())
CALLABLES = FUNCTIONS | {name: CLASSES[name] for name in MADE_BY_USERS}


def parameters(function):
    found = inspect.signature(function).parameters
    inherited = [field.name for field in dataclasses.fields(em.Result)]
    return {name: p for name, p in found.items() if name not in ("self", "misspelt", *inherited)}


def modules_with_examples():
    for path in sorted(PACKAGE.rglob("*.py")):
        if ">>>" in path.read_text("utf-8"):
            parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
            yield ".".join(parts).removesuffix(".__init__")


@pytest.mark.parametrize("module", list(modules_with_examples()))
def test_the_examples_in_docstrings_run(module, monkeypatch):
    from matplotlib import pyplot

    monkeypatch.chdir(ROOT)
    pyplot.switch_backend("agg")
    failed, attempted = doctest.testmod(import_module(module), extraglobs={"em": em})
    pyplot.close("all")
    assert attempted and not failed


@pytest.mark.parametrize("name", CALLABLES)
def test_help_explains_each_parameter_and_has_an_example(name):
    prose, marker, _ = (inspect.getdoc(CALLABLES[name]) or "").partition(">>>")
    missing = [p for p in parameters(CALLABLES[name]) if not re.search(rf"\b{p}\b", prose)]
    assert (missing, marker) == ([], ">>>")


@pytest.mark.parametrize("name", sorted({*RESULTS, *ERRORS}))
def test_each_result_and_error_says_what_it_is(name):
    assert not vars(CLASSES[name])["__doc__"].startswith(f"{name}(")  # a dataclass's default


@pytest.mark.parametrize("name", [*RESULTS, "Ball", "Exact", "Integer"])
def test_each_result_says_whether_it_is_proved(name):
    kind = CLASSES[name]
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    assert hasattr(kind, "proved") or "proved" in [field.name for field in fields]


@pytest.mark.parametrize("name", sorted(set(FUNCTIONS) - {"markup"}))
def test_each_type_that_is_returned_is_exported(name):
    returned = str(inspect.signature(FUNCTIONS[name]).return_annotation)
    ours = re.findall(r"exactmaxent[\w.]*\.(\w+)", returned)
    assert [kind for kind in ours if kind not in CLASSES] == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_an_option_is_given_in_the_same_way_everywhere(name):
    found = parameters(FUNCTIONS[name])
    for option in {"budget", "method", "executor", "ax", "sample", "ratio"} & set(found):
        assert (found[option].kind, found[option].default) == (inspect.Parameter.KEYWORD_ONLY, None)
    assert "digits" not in found or found["digits"].kind == inspect.Parameter.KEYWORD_ONLY
    synonyms = {"timeout", "seconds", "precision", "prec", "dps", "algorithm", "route", "axes"}
    assert not synonyms & set(found)


def test_no_name_is_an_alias():
    assert len(set(map(id, PUBLIC.values()))) == len(PUBLIC)
    assert [name for name, value in PUBLIC.items() if value.__name__ != name] == []


def test_type_checkers_see_the_same_names():
    tree = ast.parse((PACKAGE / "__init__.py").read_text("utf-8"))
    block = next(node for node in tree.body if isinstance(node, ast.If))
    declared = {alias.asname: line.module for line in block.body for alias in line.names}
    assert declared == {name: value.__module__ for name, value in PUBLIC.items()}


def test_an_exact_answer_loads_no_large_library():
    script = (
        "import sys, exactmaxent as em\n"
        "print(em.expoc(em.Problem({'a': 0.25, 'b': 0.75}, [0.1, 0.2], 'E[x] >= 0.15'), 9))\n"
        "sys.exit(' '.join({'numpy', 'sympy', 'mpmath', 'pandas'} & set(sys.modules)) or None)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_proved_tells_estimates_from_proofs():
    line = em.Problem(x=[0, 1, 2], where="E[x] == 1.5")
    proofs = [em.count(line, 4), em.probability(line, 4, digits=5), em.iprojection(line)]
    proofs.append(em.moment_test([1, 2, 4, 9], "x - 3", digits=5))
    series = em.expansion(line).at(100)
    estimates = [em.iprojection(line, certify=False), series, series.probability]
    estimates.append(em.moment_test([1, 2, 4, 9], "x - 3"))
    assert [answer.proved for answer in proofs + estimates] == [True] * 4 + [False] * 4
