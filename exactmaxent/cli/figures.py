"""--plot: which plot a command gets, and its file. No window or GUI backend is involved."""

import os
from argparse import Namespace
from io import BytesIO
from pathlib import Path
from typing import Any

import exactmaxent as em
from exactmaxent.cli import fits, subjects
from exactmaxent.errors import clip
from exactmaxent.problem import inputs

SUFFIXES = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg")


def check(args: Namespace) -> None:
    """Refuse before the work what would fail after it."""
    from exactmaxent.plots.drawing import require_matplotlib

    path, swept = Path(args.plot), subjects.swept(args)
    if args.command == "verify" and args.claim not in ("maxprob", "expoc", "blln"):
        raise em.InputError(
            "--plot applies only to the claims maxprob, expoc and blln. Leave it out."
        )
    if (args.command in ("rate", "iprojection") and len(swept) > 1) or (
        args.command == "rate" and not swept
    ):
        raise em.InputError(
            "--plot draws the rate against one parameter. Give several values to just one, as in "
            "--parameter u=1,2,...,6."
        )
    if swept and args.command not in ("rate", "iprojection"):
        raise em.InputError(
            "--plot draws this command at one value of each parameter. Leave out the others."
        )
    if getattr(args, "divergence", None) not in (None, "i"):
        raise em.InputError("--plot draws only the I-projection. Leave out --plot or --divergence.")
    if path.suffix.lower() not in SUFFIXES:
        raise em.InputError(
            f"--plot takes its format from the suffix, and '{clip(args.plot)}' has no known one. "
            f"End it in one of {', '.join(SUFFIXES)}."
        )
    for broken, cause in (
        (os.path.isdir(path), "it is a folder"),
        (not os.path.isdir(path.parent), f"there is no folder {clip(path.parent)}"),
        (not os.access(path.parent, os.W_OK | os.X_OK), "its folder is not writable"),
    ):
        if broken:
            raise em.InputError(f"Cannot write {clip(path)}: {cause}. Choose another file.")
    require_matplotlib()


def render(args: Namespace, shown: object) -> bytes:
    from matplotlib.figure import Figure

    from exactmaxent.plots.drawing import FIGURE
    from exactmaxent.plots.rate_function import has_transform, rate_plot, span

    figure = Figure(**FIGURE)
    given, ratio = getattr(args, "n", None), getattr(args, "ratio", None)
    sizes = [] if given is None else sorted(set(inputs.sample_sizes(given)))
    options: dict[str, Any] = {"ax": figure.add_subplot(), "budget": args.budget}
    if isinstance(shown, fits.Report) and args.region:
        em.plot_region(shown.fit, args.region, level=shown.level, **options)
    elif isinstance(shown, fits.Report):
        names = list(shown.fit.parameters)
        figure.clear()
        figure.set_figheight(1.4 + 3.2 * len(names))
        for k, name in enumerate(names, 1):
            options["ax"] = figure.add_subplot(len(names), 1, k)
            em.plot_profile(shown.fit, name, level=shown.level, **options)
    elif swept := subjects.swept(args):
        problem, ((name, values),) = subjects.problem(args), swept.items()
        figure.clear()
        is_pair = problem.gibbs or has_transform(problem, name)
        panels = figure.subplots(1, 2) if is_pair else figure.add_subplot()
        rate_plot(problem, {name: span(values)}, ratio, panels, args.budget, is_marked=False)
    elif args.command == "posterior":
        model = subjects.model(args)
        counts = model.observed(args.counts, args.sample)
        if not (n := sum(counts)):
            raise em.InputError("--plot needs at least one observation. Leave it out.")
        em.plot_posterior(model, counts, [k for k in (n // 100, n // 10, n) if k], **options)
    elif getattr(args, "claim", None) == "blln":
        em.plot_posterior(subjects.model(args), args.r, sizes or None, **options)
    elif args.command == "verify" or len(sizes) > 1:
        em.plot_convergence(subjects.problem(args), sizes or None, ratio=ratio, **options)
    else:
        problem = subjects.problem(args)
        plot = em.plot_simplex if problem.size == 3 else em.plot_bars
        plot(problem, sizes[0] if sizes else None, ratio=ratio, **options)
    image = BytesIO()
    figure.savefig(image, format=Path(args.plot).suffix[1:].lower(), dpi=200, bbox_inches="tight")
    return image.getvalue()
