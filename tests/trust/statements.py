"""Problems that use every keyword and form, slightly damaged, as keywords, files and flags."""

import json
import re

import hostile

LABELS = [
    *("a", "b", "c", "1", "2", "1.0", "-1", "x", "p", "n", "p1", "u", "it's", 'say "no"', "a b"),
    *("", " ", "a`b", "é", "e\u0301", "a,b", "a;b", "a=b", "a:b", "a.b", "=1+1", "\\", "%$#_{"),
    *("\n", "\0", "😀", "nan", "True", "before", "where", "z" * 3000),
]
NOISE = [*hostile.NOISE, *"`'|;:", "``", "''", "sum(", "H(", "I(", "p[", "n[", "u", "a", "..."]
FLAGS = {"parameters": "parameter"}


def _quoted(text, mark):
    return mark + text.replace(mark, 2 * mark) + mark


def _entry(rng):
    if rng.random() < 0.85:
        return rng.choice([1, 1, 2, 3])
    return rng.choice([0, -1, 0.5, "u", "1 - u", "1/u", 10**30, hostile.number(rng)])


def _condition(rng, keywords, label, column):
    """A hostile formula whose names are the labels, columns, axes and parameters."""
    text, name = _quoted(label, "'"), _quoted(column, "`")
    inside = ["x", "p", "q", "n", "u", "(p > 0)", "(n == 1)", name, f"(kind == {text})"]
    names = [f"{letter}[{text}]" for letter in "ppnq"] * isinstance(keywords.get("q"), dict)
    names += ["p1", "p2", "u", "E[x]", f"E[{name}]", f"E[kind != {text}]", "max(n)", "min(p)"]
    names += [f"sum({hostile.value(rng, rng.randint(0, 2), inside)})" for _ in range(5)]
    if axes := ["before", "after"] if "chain" in keywords else list(keywords.get("axes", ())):
        forms = ["H({})", "H({}, {})", "H({} | {})", "I({}; {})", "I({}; {} | {})", "E[{}*{}]"]
        choices = [*(_quoted(axis, "`") for axis in axes * 6), "kind", "x", "p", "u"]
        names += [rng.choice(forms).format(*rng.choices(choices, k=3)) for _ in range(16)]
    left = hostile.value(rng, rng.choice([0, 0, 1, 2]), names)
    left = left if rng.random() < 0.5 else f"{rng.choice(names)} + {left}"
    return left, f"{left} {rng.choice(hostile.RELATIONS)} {hostile.value(rng, 0, ['u', '1/2'])}"


def _damaged(rng, value):
    if isinstance(value, str):
        return hostile.mutated(rng, value, NOISE)
    if not isinstance(value, list | dict) or not value or rng.random() < 0.2:
        return rng.choice([[], {}, [value], {"a": value}, True, 0, -1, 10**6, 10**18, 1e308, "u"])
    if isinstance(value, dict):
        key = rng.choice(list(value))
        return value | rng.choice(
            [{key: _damaged(rng, value[key])}, {rng.choice(LABELS): value[key]}]
        )
    at = rng.randrange(len(value))
    return [*value[:at], *[_damaged(rng, value[at])] * rng.choice([0, 1, 1, 2]), *value[at + 1 :]]


def keywords(rng):
    labels = rng.sample(LABELS, 4) if rng.random() < 0.4 else list("abcd")
    first, second = labels[:2]

    def entries(size=4):
        return [_entry(rng) for _ in range(size)]

    def labelled(size=4):
        return dict(zip(labels, entries(size), strict=False))

    row = rng.choice([["u", "1 - u"], [1, 0], [0, 1], [0.5, 0.5], ["1e-400", "1 - 1e-400"]])
    axes = {first: rng.choice([2, labels[2:]]), second: 2}
    found = rng.choice(
        [
            {"q": labelled()},
            {"weights": rng.choice([entries(), labelled()])},
            {"weights": hostile.value(rng, rng.randint(1, 3), ["x", "x", "u"])},
            {"urn": entries(), "add": rng.choice([-1, 1, _entry(rng)])},
            {"axes": axes, "weights": [entries(2), entries(2)]},
            {"axes": axes, "margins": {first: entries(2), second: entries(2)}},
            {
                "axes": axes,
                "margins": rng.choice([[entries(2), entries(2)], {f"{first},{second}": entries()}]),
            },
            {"chain": [row, [0.2, 0.8]], "start": rng.choice([1, entries(2)])},
            {
                "chain": {first: dict(zip(labels, row, strict=False)), second: {first: 1}},
                "start": first,
            },
            {"q": entries(), "gibbs": ""},
        ]
    )
    column = rng.choice(["body mass", "body mass", rng.choice(LABELS)])
    found["x"] = {"x": [0, 1, 2, _entry(rng)], column: entries(), "kind": labels}
    found["parameters"] = {"u": rng.choice([0.5, 0.5, 0.25, 0, 1, hostile.number(rng)])}
    term, found["where"] = _condition(rng, found, first, column)
    if "gibbs" in found:
        found["gibbs"], found["where"] = term, rng.choice(["p1 >= u/2", found["where"]])
    elif rng.random() < 0.3:
        found["where"] = "E[x] >= u"
    if rng.random() < 0.35:
        key = rng.choice([*found, "where"])
        found[key] = _damaged(rng, found[key])
    if rng.random() < 0.08:  # a second law
        found = keywords(rng) | found
    return found


def as_toml(value, top=True):
    if isinstance(value, dict):
        pairs = [f"{as_toml(key)} = {as_toml(entry, False)}" for key, entry in value.items()]
        return "\n".join(pairs) if top else f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(as_toml(entry, False) for entry in value)}]"
    return json.dumps(value, ensure_ascii=False)


def _typed(value):
    if isinstance(value, dict):
        return ",".join(f"{key}={_typed(entry)}" for key, entry in value.items())
    if isinstance(value, list):
        return ("," if not value or not isinstance(value[0], list) else ";").join(
            map(_typed, value)
        )
    return str(value)


def as_flags(rng, found):
    """A shell passes no null character, and no surrogate of this kind."""
    flags = []
    for key, value in found.items():
        repeats = key in ("x", "axes", "margins", "parameters") and isinstance(value, dict)
        for part in [dict([item]) for item in value.items()] if repeats else [value]:
            text = _typed(part)
            if key == "parameters" and rng.random() < 0.3:
                text += f",{hostile.number(rng)}{rng.choice(['', ',...,' + hostile.number(rng)])}"
            text = hostile.mutated(rng, text, NOISE) if rng.random() < 0.03 else text
            flags.append(re.sub("[\0\ud800]", "", f"--{FLAGS.get(key, key)}={text}"))
    return flags
