"""Changes a random scheme so that rows with equal features are held out together, if they must."""

from dataclasses import replace

from service.features.plan import Plan
from service.model.target import Target
from service.notices import Notice
from service.training.options import Options
from service.training.problem import Problem
from service.training.splits.copies import copied_share, is_few_by_nature, is_totalled
from service.training.splits.repeats import Census
from service.training.splits.scheme import (
    LARGE_ROWS,
    LARGE_WIDE_ROWS,
    MIN_ROWS,
    Scheme,
    lay_out,
    not_validated,
)

COPIED_ROWS = "copied_rows"


def keep_together(
    scheme: Scheme, options: Options, problem: Problem, plan: Plan, target: Target
) -> tuple[Scheme | None, list[Notice]]:
    # Such a table's census is the dearest, and would find nothing.
    if problem.held and problem.extent.rows >= LARGE_ROWS and is_few_by_nature(problem):
        return scheme, []
    census, classes = problem.source.reduce(Census.of), bool(target.classes)
    if options.weights and not options.counts and is_totalled(census):
        # Holding out a combination's "yes" while training on its "no" would teach the opposite.
        if census.is_whole and len(census.groups) < max(MIN_ROWS, plan.size + 1):
            reason = (
                "the rows are totals for too few combinations of the features. If "
                f"{options.weights!r} counts observations, give it as counts"
            )
            return None, [not_validated(reason)]
        grouped = _grouped(scheme, options, census, classes)
        if "auto" in (options.l1, options.l2):
            return grouped, []
        # Unseen combinations are no reason to blur the totals of those that were seen.
        splits = [replace(split, inner=()) for split in grouped.splits]
        return replace(grouped, splits=splits, tuning=()), []
    if not (share := copied_share(census, problem, plan, classes)):
        return scheme, []
    grouped = _grouped(scheme, options, census, classes)
    partition = grouped.partitions[0].after(scheme.partitions[-1])
    # Where cases recur, a penalty chosen for unseen ones would blur what is known of the rest.
    splits = [replace(s.shifted(partition.first), inner=scheme.tuning) for s in grouped.splits]
    partitions = [*scheme.partitions, partition]
    both = replace(scheme, partitions=partitions, splits=splits, method=grouped.method)
    return both, [_copied(share, problem.observations, census.is_whole)]


def _grouped(scheme: Scheme, options: Options, census: Census, classes: bool) -> Scheme:
    large = "holdout" in scheme.method and len(census.groups) >= LARGE_WIDE_ROWS
    grouped = lay_out(scheme.placer, options.split, large, None)
    partition = replace(grouped.partitions[0], place=census.together(options.seed, classes))
    return replace(grouped, partitions=[partition], method=grouped.method | {"together": True})


def _copied(share: float, rows: float, is_exact: bool) -> Notice:
    amount = f"{share * rows:,.0f}" if is_exact else f"About {share:.0%}"
    detail = (
        f"{amount} of {rows:,.0f} rows are exact copies of others. They were held out together, so "
        "the metrics are those of rows that are new. The fit and its standard errors count every "
        "copy: unless each is an observation of its own, remove them."
    )
    return Notice(COPIED_ROWS, detail)
