"""A job from end to end: load the rows, fit θ, and report on it."""

import codecs
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from service.blocks import Runner, Threads
from service.descent.history import History
from service.evaluation.scoring import Labelled, labelled_blocks
from service.families import Label
from service.model.model import Model
from service.table import ColumnProfile, Description, StoredTable
from service.table.code_pages import is_code_page
from service.training.clustering.fit import cluster
from service.training.dispersion import with_fitted_dispersion
from service.training.fit import fit
from service.training.importance import importance
from service.training.options import Options
from service.training.profile import profile
from service.training.report import report
from service.training.roles import assign_roles
from service.training.shaped_job import ShapedJob
from service.training.solver import Solver
from service.training.splits.scheme import not_validated
from service.training.training_set import TrainingSet, load
from service.training.validation.validator import Validator
from service.training.wishes import wishes_of


def train(
    table: StoredTable,
    description: Description,
    options: Options,
    history: History,
    previous_classes: Sequence[Label] | None = None,
    validation: Labelled | None = None,
    memory_bytes: float = math.inf,
    runner: Runner | None = None,
    spill_to: Path | None = None,
) -> Model:
    """`previous_classes` are those of the name's last version, and `validation` a named dataset."""
    roles = assign_roles(options, description)
    runner = runner or Threads(history.stop_if_cancelled)
    data = load(table, roles, options, previous_classes, runner, memory_bytes, spill_to)
    notices = [*description.warnings, *roles.notices, *data.notices]
    with history.counting():
        if roles.target is None:
            model = cluster(data, options, history)
        else:
            data = with_fitted_dispersion(data, options)
            solver = Solver(options, data)
            validator = _validator(data, options, solver, validation)
            if validator and not validator.splits:
                notices.append(not_validated("the rows make only one part"))
                validator = None
            fitted = fit(data, options, solver, validator, history)
            model = report(data, options, solver, validator, fitted)
            if wishes := wishes_of(options, roles.features, len(data.target.classes)):
                spare = memory_bytes - data.held_bytes
                model = ShapedJob(data, options, wishes, history, spare).run(model, validator)
    history.begin("fitting")
    sizes = importance(model, data)
    return replace(
        model,
        warnings=[*notices, *model.warnings],
        nonnegative=model.task == "regression" and _is_nonnegative(roles.target, data),
        options=options.given(),
        importance=sizes,
        encoding=_named_encoding(description),
        profile=profile(model, sizes, data, description.rows, options.missing == "drop"),
    )


def _is_nonnegative(target: ColumnProfile | None, data: TrainingSet) -> bool:
    if target and isinstance(target.min, int | float):
        return target.min >= 0
    return bool(data.problem.source.reduce(lambda block: block.targets.min(), min) >= 0)


def _named_encoding(description: Description) -> str | None:
    """Unicode shows itself, and what was only assumed will be assumed again, with its warning."""
    encoding = description.reading.get("encoding")
    if not encoding or any(notice.code == "assumed_encoding" for notice in description.warnings):
        return None
    return codecs.lookup(encoding).name if is_code_page(encoding) else None


def _validator(
    data: TrainingSet, options: Options, solver: Solver, named: Labelled | None
) -> Validator | None:
    if data.scheme is None:
        return None
    external = None
    if named is not None:
        complete = options.missing == "drop"
        blocks = labelled_blocks(
            named, data.plan, data.target, complete, data.class_factors, data.weighting
        )
        external = replace(blocks, runner=data.problem.source.runner)
    return Validator(data, data.scheme, solver, external)
