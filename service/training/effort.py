"""How long a job will take, from its options and its dataset's profile. It reads no rows.

Only the order of magnitude counts, to tell small jobs from long ones. It errs low: the queue
corrects an estimate that proves too low, but a job with one too high waits behind the long ones.
"""

import math

from service.features.terms.powers import count_products
from service.table import Description
from service.training.options import Options
from service.training.roles import ColumnRoles, assign_roles
from service.training.solver import BATCH_SIZE, ITERATIONS

# Any step costs this much in calls, however few its rows.
STEP_SECONDS = 1.5e-5
CELL_SECONDS = 1e-9
MULTIPLY_SECONDS = 2e-11
# Reading the rows and reporting on the fit cost about as much as this many passes.
OTHER_PASSES = 50
NEWTON_STEPS = 8
FEWEST_STEPS = 200
CLUSTERING_STEPS = 100
PENALTIES_TRIED = 10
USUAL_FOLDS = 5
# Of curves and pairs, for each row, and the rows that their fixed costs are worth.
SHAPE_SECONDS, SHAPE_ROWS = 1.5e-4, 5000
USUAL_CLUSTERS = 10
# The whole Hessian is not formed for words, nor for many more terms than this.
MAX_HESSIAN_SIDE = 2000
# A text has about as many words as this, each dearer than a cell.
TEXT_CELLS = 200


def expected_seconds(options: Options, table: Description, held_out_rows: int = 0) -> float:
    roles = assign_roles(options, table)
    width, outputs = _width(options, roles), _outputs(options, roles)
    cells = table.rows * width * outputs
    step = STEP_SECONDS + CELL_SECONDS * cells
    other = OTHER_PASSES * CELL_SECONDS * (table.rows + held_out_rows) * width
    if roles.target is None:
        return other + CLUSTERING_STEPS * step
    is_least_squares = roles.task == "regression" and options.family in (None, "gaussian")
    if options.chosen_solver == "auto":
        if not any(column.type == "text" for column in roles.features):
            side = min(width * outputs, MAX_HESSIAN_SIDE)
            step += MULTIPLY_SECONDS * (table.rows + side) * side**2
        steps = 1 if is_least_squares else NEWTON_STEPS
        shaping = SHAPE_SECONDS * (table.rows + SHAPE_ROWS) * outputs * options.has_shapes
        return other + _fits(options) * steps * step + shaping
    if options.chosen_solver == "sgd":
        step += 3 * STEP_SECONDS * math.ceil(table.rows / (options.batch_size or BATCH_SIZE))
    elif is_least_squares:
        # Least squares sums its rows into a square, once.
        step = STEP_SECONDS + CELL_SECONDS * min(cells, width**2)
    # Validation repeats the descent only if it has not converged.
    return other + math.sqrt(_fits(options)) * _descent_steps(options) * step


def _width(options: Options, roles: ColumnRoles) -> int:
    """The cells of a row that are not zero. A category has one, whatever its levels."""
    types = [column.type for column in roles.features]
    numbers = types.count("number")
    others = len(types) - numbers + TEXT_CELLS * types.count("text")
    return 1 + count_products(numbers, options.degree) + others


def _outputs(options: Options, roles: ColumnRoles) -> int:
    if roles.target is None:
        return options.clusters or USUAL_CLUSTERS
    many_classes = roles.task == "classification" and roles.target.distinct > 2
    return roles.target.distinct if many_classes else 1


def _fits(options: Options) -> int:
    if options.validation == "none":
        return 1
    single = {"holdout", "dataset"} & options.split.keys()
    splits: int = 1 if single else options.split.get("folds", USUAL_FOLDS)
    return 1 + splits * (PENALTIES_TRIED if "auto" in (options.l1, options.l2) else 1)


def _descent_steps(options: Options) -> float:
    limit = options.iterations or ITERATIONS[options.chosen_solver][1]
    if options.tolerance == 0 or (options.iterations and options.tolerance is None):
        return limit
    # It may converge at once, or never: the middle of the two, in orders of magnitude.
    return min(limit, math.sqrt(FEWEST_STEPS * limit))
