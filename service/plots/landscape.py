"""J over two entries of θ, in the user's units, with all others where the descent left them."""

import numpy as np
from scipy.special import logsumexp

from service.blocks import Block, Floats, Source
from service.descent.penalty import Penalty, Regulariser
from service.errors import NotFoundError, invalid_option
from service.families import Family
from service.families.binomial import Binomial
from service.features.scaling import Scaling
from service.model import Model
from service.model.target import find_label
from service.notices import quoted
from service.plots.sample import take_sample
from service.plots.section import pick
from service.plots.subject import Choices, Subject

STEPS = 49
# The curvature's floor, as a share of its bound, keeps the window finite where the rows are all far
# from the boundary. With no bound, J is cut off at this multiple of its parabola's highest rise.
MIN_CURVATURE_SHARE = 0.01
MAX_RISE_RATIO = 100


class Landscape:
    """A place is a pair of θs. `output` is the class whose θs they are, under softmax."""

    def __init__(self, subject: Subject, choices: Choices) -> None:
        model = self._model = subject.model
        self.sample, self.output = take_sample(subject), _output(model, choices)
        block, raw = self.sample.block, Scaling.of_columns(model.plan, centred=False, scaled=False)
        names = dict(enumerate(model.terms))
        ranked = _ranked_terms(model, block, self.output)
        self.terms = pick([choices.x, choices.y], names, ranked, "terms")
        self.end = np.atleast_2d(model.theta)[self.output, self.terms]
        self.path = self._path(subject)

        steps = [np.eye(1, len(names), term)[0] for term in self.terms]
        moves = np.array([raw.basis.coefficients(raw.accept(step)) for step in steps])
        self._moves = block.design.scores(moves)
        self._shares = block.row_weights / block.total_weight
        self._family, self._targets, self._scores, rest = _one_score(model, block, self.output)
        self._rest = float(rest @ self._shares) + self._split_penalty(steps)
        if not self.sample.is_whole and model.fit.cost is not None:
            # J is known at the end, so the sample only has to tell how it rises from there.
            self._rest += model.fit.cost - float(self.costs(self.end[None])[0])

    def costs(self, places: Floats) -> Floats:
        """(places, 2) to (places,)."""
        shifts = places - self.end
        scores = self._scores + shifts @ self._moves
        targets = np.broadcast_to(self._targets, scores.shape)
        losses = self._family.losses_and_slopes(targets.ravel(), scores.ravel())[0]
        penalties = self._regulariser.value(self._theta + shifts @ self._theta_moves)
        return np.asarray(losses.reshape(scores.shape) @ self._shares + self._rest + penalties)

    def grid(self) -> tuple[Floats, Floats, Floats]:
        """x, y and J over a rectangle. Each row's points crowd about the valley's floor, since
        a column far from zero makes a valley too narrow for an even grid to see.
        """
        curvature, slope = self._curvature_and_slope()
        if not np.isfinite(curvature).all():
            detail = "The squares of these terms are out of a double's range. Rescale the columns."
            raise NotFoundError("plot_not_applicable", detail)
        sizes = np.outer(*[np.sqrt(curvature.diagonal())] * 2)
        inverse = np.linalg.pinv(curvature / sizes, 1e-10) / sizes
        lowest = self.end if self._model.fit.converged else self.end - inverse @ slope
        least, at_end, at_zero = self._heights(np.array([[lowest, self.end, (0, 0)]]), curvature)[0]
        rise = max(min(least, at_end), 1e-6 * at_zero) or 1.0
        reach = self._reach(lowest, inverse, rise, curvature[0, 1] / curvature[0, 0])
        low, high = lowest - reach, lowest + reach
        y = np.linspace(low[1], high[1], STEPS)
        floor = lowest[0] - curvature[0, 1] / curvature[0, 0] * (y - lowest[1])
        width = np.sqrt(rise / curvature[0, 0])
        ends = [np.arcsinh((edge - floor) / width) for edge in (low[0], high[0])]
        xs = floor[:, None] + width * np.sinh(np.linspace(ends[0], ends[1], STEPS, axis=1))
        ys = np.repeat(y[:, None], STEPS, axis=1)
        return xs, ys, self._heights(np.stack([xs, ys], axis=-1), curvature)

    def _heights(self, places: Floats, curvature: Floats) -> Floats:
        """J at rows of places. An exponential's wall would overflow, or flatten all else."""
        costs, shifts = np.array([self.costs(row) for row in places]), places - self.end
        if np.isfinite(self._family.max_curvature):
            return costs
        rise = np.vecdot(shifts @ curvature, shifts).max() / 2
        return np.asarray(np.fmin(costs, np.nanmin(costs) + MAX_RISE_RATIO * rise))

    def _split_penalty(self, steps: list[Floats]) -> float:
        """Keeps the part of the solver's θ that moves, and gives the penalty of the rest."""
        model, sample, block = self._model, self.sample, self.sample.block
        fit, matrix = model.fit, model.plan.penalty
        weight = block.total_weight * sample.population / sample.rows
        rows, source = block.observations * sample.population / sample.rows, Source.of([block])
        scaling = Scaling.as_asked(model.plan, fit.standardize, fit.solver == "auto", source, rows)
        theta = np.array([scaling.accept(row) for row in np.atleast_2d(model.theta)])
        moves, penalty = np.array([scaling.accept(step) for step in steps]), Penalty(fit.l2, fit.l1)
        # A block of the penalty ties its entries together, so they stay with those that move.
        kept = np.unique(np.hstack([moves.nonzero()[1], *(at for at, _ in matrix.blocks)]))
        self._theta, self._theta_moves = theta[self.output, kept], moves[:, kept]
        self._regulariser = Regulariser(penalty, matrix.only(kept), 1, weight)
        theta[self.output, kept] = 0
        return float(Regulariser(penalty, matrix, 1, weight).value(theta).sum())

    def _reach(self, lowest: Floats, inverse: Floats, rise: float, slant: float) -> Floats:
        """Half the window: the whole path, and at least as far as J takes to go up by `rise`."""
        spreads = np.sqrt(inverse.diagonal())
        travelled = np.abs(np.vstack([self.path, self.end]) - lowest).max(axis=0)
        reach = np.maximum(1.2 * travelled, np.sqrt(2 * rise) * spreads)
        # Each axis gets room for the other's part of the valley, so that neither is a sliver.
        reach = np.maximum(reach, 0.6 * spreads * (reach / spreads).max())
        # The valley then leaves by the top and bottom, where the grid's rows can follow it.
        return np.array([max(reach[0], 1.2 * reach[1] * abs(slant)), reach[1]])

    def _curvature_and_slope(self) -> tuple[Floats, Floats]:
        family, moves, gradient = self._family, self._theta_moves, self._regulariser.gradient
        floor = MIN_CURVATURE_SHARE * np.nan_to_num(family.max_curvature, posinf=0)
        curvatures = family.curvatures(self._targets, self._scores).clip(floor) * self._shares
        slopes = family.losses_and_slopes(self._targets, self._scores)[1] * self._shares
        curvature = (self._moves * curvatures) @ self._moves.T + gradient(moves) @ moves.T
        # A term that is zero in every row has no curvature, and any width will do for it.
        curvature += np.diag(curvature.diagonal() == 0)
        return curvature, self._moves @ slopes + moves @ gradient(self._theta)

    def _path(self, subject: Subject) -> Floats:
        thetas = subject.path["theta"] if subject.path else []
        steps = [np.atleast_2d(theta)[self.output, self.terms] for theta in thetas]
        path = np.array(steps, dtype=np.float64).reshape(-1, 2)
        return np.asarray(path[np.isfinite(path).all(axis=1)])


def _one_score(model: Model, block: Block, output: int) -> tuple[Family, Floats, Floats, Floats]:
    """A family of one score, its targets and scores, and the part of each row's loss that it omits.

    While only one class's score moves, softmax is the logistic loss of that class against the rest.
    """
    scores = block.scores(model.coefficients)
    if model.target and scores.ndim == 1:
        return model.target.family, block.targets, scores, np.zeros(block.rows)
    others, own = logsumexp(np.delete(scores, output, axis=0), axis=0), block.targets == output
    actual = scores[block.targets.astype(np.intp), np.arange(block.rows)]
    return Binomial(), own * 1.0, scores[output] - others, np.where(own, 0, others - actual)


def _output(model: Model, choices: Choices) -> int:
    classes = model.classes or ()
    if choices.label is None:
        return 0
    if len(classes) < 3:
        raise invalid_option(
            "The option label applies only to three or more classes. Leave it out."
        )
    if (found := find_label(choices.label, classes)) is None:
        raise invalid_option(f"label is {choices.label!r}, but the classes are {quoted(classes)}.")
    return found


def _ranked_terms(model: Model, block: Block, output: int) -> list[int]:
    """By how much each moves the score from row to row, which puts the intercept last."""
    plan, even = model.plan, np.full(block.rows, 1 / block.rows)
    variances = (block.design.squares(even) - block.design.sums(even) ** 2).clip(0)
    effects = np.abs(np.atleast_2d(model.coefficients)[output]) * np.sqrt(variances)
    effects[[not owners for owners in plan.owners]] = -1
    return list(np.argsort(-effects[plan.shown_positions]).tolist())
