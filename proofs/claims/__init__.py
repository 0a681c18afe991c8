"""One module for each claim, in the order of the article."""

ORDER = (
    "wallis_jaynes",
    "no_constraint",
    "differentiable_constraint",
    "digamma_limit",
    "scaling_lemma",
    "moment_constraint",
    "faster_mean",
    "need_for_smoothness",
    "sanov",
    "conditional_law",
    "several_projections",
    "mean_violates",
    "only_two_methods",
    "tsallis",
    "parametric_sets",
)
