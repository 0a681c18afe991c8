"""Seeded generators of formulas, files and arguments that nobody should have typed."""

import datetime
import re
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
import sympy

import exactmaxent as em

ROOT = Path(__file__).parents[2]

SMALL = ["0", "1", "2", "3", "1/2", "1/3", "0.25", "0.9", "7", "pi"]
EXTREME = [
    *("1e-9", "1e308", "1e309", "1e-400", "1e10000", "1e-10000", "1e10001", "0e0", "00012"),
    *("40", "41", "256", "257", "1000", "65537", "10^6", "10^18", "2^64", "10^100", "9^70000"),
    *("9" * 30, "9" * 5000, "0." + "3" * 300, "0." + "0" * 5000 + "1", "(1 + 1e-60)"),
    *("(2^127 - 1)", "(1/10^30)", "sqrt(2)", "log(3)", "exp(100000)", "exp(-100000)"),
    *("(sin(1)^2 + cos(1)^2 - 1)", "(sqrt(2)^2 - 2)", "(sqrt(3 + 2*sqrt(2)) - sqrt(2))"),
]
SCALARS = ["p1", "p2", "p3", "p1", "p2", "q1", "H(p)", "I(p, q)", "I(q, p)", "max(p)", "E[x]"]
FUNCTIONS = ["sqrt", "abs", "exp", "log", "log2", "sin", "cos", "-"]
RELATIONS = ["==", "<=", ">=", "<", ">", "!="]
NOISE = [
    *"()[],^*/+-<=>!.e0_ \n\t\0'\"\\#{}%$",
    *"²³¹½≤≥≠−×·πé٣１ⅷİıſK\u200b\u202e\ufeff\u0301\ud800😀",
    *("**", " and ", " or ", " not ", "E[", "Var[", "n0", "p0", "p01", "n4", "p9999999999", "n"),
]


def number(rng):
    return rng.choice(EXTREME if rng.random() < 0.25 else SMALL)


def value(rng, depth, names):
    """A formula for a number, in which `names` may occur."""
    if depth <= 0 or rng.random() < 0.15:
        return rng.choice(names) if names and rng.random() < 0.6 else number(rng)

    def part(inside=names):
        return value(rng, depth - rng.randint(1, 2), inside)

    match rng.randrange(12):
        case 0 | 1 | 2 | 3:
            return f"({part()} {rng.choice('+-*/')} {part()})"
        case 4 | 5:
            return f"({part()})^{number(rng) if rng.random() < 0.7 else f'({part()})'}"
        case 6 | 7:
            return f"{rng.choice(FUNCTIONS)}({part()})"
        case 8:
            return f"{rng.choice(['max', 'min', 'log', 'I'])}({part()}, {part()})"
        case 9 if names:
            column = ["x", "x", "x", "p", "q", "(x > 1)", *names[:2]]
            return f"{rng.choice(['E', 'E', 'Var', 'H', 'max'])}[{part(column)}]"
        case 10:
            return nested(rng, part())
    return f"({rng.choice('+*-/').join([part()] * rng.choice([2, 3, 3, 10, 50, 400, 2000]))})"


def nested(rng, text):
    wrappers = [
        *(f"{name}(@)" for name in FUNCTIONS),
        *("(@)^2", "2^(@)", "1/(1 + @)", "sqrt(1 + @)", "Var[x*@]", "E[x + @]", "(@)*p1 + 1"),
        *("abs(@ - 1/3)", "max(@, p2)", "(@)^40", "(@ + 1)^200", "H(p*@)", "log(2 + @)"),
    ]
    chosen = rng.sample(wrappers, rng.randint(1, 2))
    for level in range(rng.choice([2, 3, 5, 12, 18, 28, 58, 300])):
        text = chosen[level % len(chosen)].replace("@", text)
    return text


def formula(rng, depth=2):
    if depth and rng.random() < 0.25:
        count = rng.choice([2, 2, 2, 3, 12, 40] if depth == 1 else [2, 3])
        parts = (f"({formula(rng, depth - 1)})" for _ in range(count))
        return "not " * (rng.random() < 0.2) + rng.choice([" and ", " or "]).join(parts)
    names = SCALARS + ["n", "n1"] * (rng.random() < 0.1)
    sides = [value(rng, rng.randint(0, 2 + depth), names), value(rng, rng.randint(0, 1), names)]
    sides += [number(rng)] * (rng.random() < 0.1)
    return "".join(f"{side} {rng.choice(RELATIONS)} " for side in sides[:-1]) + sides[-1]


def mutated(rng, text, insertions=NOISE):
    tokens = re.findall(r"[\w.]+|.", text, re.DOTALL)
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        at = rng.randrange(len(tokens) + 1)
        span = slice(at, at + rng.randint(1, 4))
        match rng.randrange(5):
            case 0:
                del tokens[span]
            case 1:
                tokens.insert(at, rng.choice(insertions))
            case 2:
                tokens[span] *= rng.choice([2, 3, 70, 3000])
            case _:
                if digits := [i for i, token in enumerate(tokens) if token[0].isdigit()]:
                    tokens[rng.choice(digits)] = rng.choice([*insertions, *EXTREME])
    return "".join(tokens)


TOML_VALUES = [
    *("true", "false", "inf", "-inf", "nan", "-0.0", "0", "-1", "1", "0.5", "0x10", "1_000"),
    *("1979-05-27", "07:32:00", "1979-05-27T07:32:00Z", "[]", "{}", "[[]]", "{a = 1}", '""'),
    *("1e400", "1e-400", "1e99999999999999999999", "9" * 5000, "0x" + "f" * 5000, '"1/0"'),
    *("0." + "7" * 5000, '"\\u0000"', '"1 2 3"', '"1,5; 2,5"', "{a = {b = [1, 2]}}", '"p1 > 0"'),
    *("[" * 200 + "]" * 200, "[" * 3000 + "]" * 3000, "{a=" * 200 + "1" + "}" * 200),
]


def toml_value(rng, depth=2):
    if depth and rng.random() < 0.7:
        if rng.random() < 0.1:
            name = rng.choice(["a", "x", "n", "where", "keys", "a.b", '"a b"', '""', '"é²"'])
            return f"{{{name} = {toml_value(rng, depth - 1)}}}"
        items = [rng.choice("123") for _ in range(rng.choice([3, 3, 3, 3, 1, 2]))]
        items[rng.randrange(len(items))] = toml_value(rng, depth - 1)
        return f"[{', '.join(items)}]"
    return rng.choice(TOML_VALUES) if rng.random() < 0.6 else f'"{value(rng, 2, [])}"'


def toml_file(rng, keys, folder):
    """The bytes of a file with some of these keys, or of a damaged example from the folder."""
    if rng.random() < 0.5:
        sample = rng.choice(sorted((ROOT / folder).glob("*.toml"))).read_text("utf-8")
        text = mutated(rng, sample, [*NOISE, *TOML_VALUES, "\n[x]\n", "\n[[x]]\n", "a."])
    else:
        lines = {key: toml_value(rng) for key in rng.sample(keys, rng.randint(1, 2))}
        if "where" not in lines and rng.random() < 0.6:
            lines["where"] = rng.choice(['"E[x] >= 3/2"', '"E[x] == 2"', '"H(p) >= 1"'])
        text = "".join(f"{key} = {entry}\n" for key, entry in lines.items())
    return text.encode("utf-16" if rng.random() < 0.01 else "utf-8", "surrogatepass")


def wrong_values():
    """Things of the wrong type or size for nearly any argument."""
    loop = []
    loop.append(loop)
    nan, inf, t = float("nan"), float("inf"), sympy.Symbol("t")
    scalars = [
        *(None, True, 0, -1, 1, 2.5, nan, inf, -inf, 1e308, 5e-324, 10**30, 10**5000, -(10**5000)),
        *(1j, Fraction(1, 10**5000), Decimal("NaN"), Decimal("sNaN"), Decimal("1e999999")),
        *("", " ", "abc", "1/0", "\0", "\ud800", "p1 > 0", "9" * 5000, b"12", object(), int, len),
        *(np.float32(nan), np.int64(-3), np.True_, np.array(2), np.datetime64("2020")),
        *(np.timedelta64(3, "D"), mpmath.mpf("1e1000000000"), mpmath.mpc(1, 1), mpmath.inf),
        *(t, sympy.oo, sympy.nan, sympy.I, sympy.true, sympy.sqrt(2), sympy.eye(2), sympy.sin),
        *(datetime.date(2020, 1, 1), em.Ball(1), em.Problem(q=[1]), em.Model(x=[1, 2]), ...),
    ]
    containers = [
        *([], (), {}, set(), {1, 2}, [[]], [[1, 2], [3]], loop, range(10**20), iter([]), {1: 2}),
        *(np.array([]), np.ones((3, 3)), np.array(["a", "b", "c"]), np.array([1j, 2, 3])),
        *(np.ma.array([1, 2, 3], mask=[0, 1, 0]), np.full(600, nan), np.zeros(3, "i4,f4")),
    ]
    wrapped = [
        wrap(item)
        for item in scalars
        for wrap in (
            lambda v: [v, 1, 1],
            lambda v: [v],
            lambda v: {"x": [v, 1, 7]},
            lambda v: {"t": v},
        )
    ]
    return [*scalars, *containers, *wrapped]
