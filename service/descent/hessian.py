"""The cost's curvature: whole for a θ of usual size, in blocks and a diagonal for a wide one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from service.blocks import Floats, Mask
from service.descent.inverse import Inverse, invert, pseudo_inverse, regular_inverse

# The longest θ whose whole Hessian is formed.
MAX_EXACT = 1500


@dataclass
class Hessian:
    """θ falls into groups that are taken to be independent, one per output.

    In each group the first entries have a block of `cores`, (groups, c, c), and the others only
    their `diagonal`, (groups, rest). An `exact` Hessian is a single core, and may come with a
    `root` such that core = rootᵀ·root.
    """

    cores: Floats
    diagonal: Floats
    exact: bool = False
    root: Floats | None = None
    # By entry of a group: the true curvature along a shift that is common to all groups.
    common: Floats | None = None
    # Solves better for some entries: given the gradient, it changes those of the solution.
    refine: Callable[[Floats, Floats], None] | None = None

    @staticmethod
    def whole(matrix: Floats, root: Floats | None = None) -> Hessian:
        return Hessian(matrix[None], np.empty((1, 0)), True, root)

    @cached_property
    def inverses(self) -> list[Inverse]:
        pairs = zip(self.cores, self._regular_inverses, strict=True)
        return [found or pseudo_inverse(core, self.root) for core, found in pairs]

    @cached_property
    def _regular_inverses(self) -> list[Inverse | None]:
        return [regular_inverse(core, self.root is not None) for core in self.cores]

    @property
    def is_regular(self) -> bool:
        """Whether it is far from `singular`, which is much quicker to tell."""
        return all(self._regular_inverses)

    @property
    def spread(self) -> float:
        """About how many times weaker than its terms the weakest direction with curvature is."""
        return float(np.abs(self.inverses[0].root * np.sqrt(self.own())[:, None]).max(initial=0))

    def own(self) -> Floats:
        """The whole diagonal."""
        return self._join(self.cores.diagonal(axis1=1, axis2=2), self.diagonal)

    def scaled(self, factor: float) -> Hessian:
        return Hessian(self.cores * factor, self.diagonal * factor, self.exact)

    def plus(self, diagonal: Floats) -> Hessian:
        if not diagonal.any():
            return self
        head, tail = self._split(diagonal)
        cores = self.cores + head[..., None] * np.eye(head.shape[1])
        root = None if self.root is None else np.vstack([self.root, np.diag(np.sqrt(diagonal))])
        return replace(self, cores=cores, diagonal=self.diagonal + tail, root=root)

    def with_rows(self, rows: Floats) -> Hessian:
        """Plus rowsᵀ·rows, for an exact Hessian."""
        root = None if self.root is None else np.vstack([self.root, rows])
        return Hessian.whole(self.cores[0] + rows.T @ rows, root)

    def floored(self, floor: Hessian) -> Hessian:
        """Plus `floor`, which is of one output, for each output."""
        repeats = self.cores.shape[1] // max(floor.cores.shape[1], 1)
        cores = self.cores + np.kron(np.eye(repeats), floor.cores[0])
        return replace(self, cores=cores, diagonal=self.diagonal + floor.diagonal, root=None)

    @property
    def singular(self) -> bool:
        if not (self.diagonal.all() and self.cores.diagonal(axis1=1, axis2=2).all()):
            return True
        return bool(self.cores.size) and any(inverse.null.size for inverse in self.inverses)

    def times(self, vector: Floats) -> Floats:
        head, tail = self._split(vector)
        return self._join((self.cores @ head[..., None])[..., 0], self.diagonal * tail)

    def solve(self, gradient: Floats) -> Floats:
        if self.exact:
            return self.inverses[0].solve(gradient)
        if self.common is None:
            solved = self._solve_apart(gradient)
        else:
            solved = self._solve_with_shift(gradient, self.common)
        if self.refine:
            self.refine(gradient, solved)
        return solved

    def _solve_with_shift(self, gradient: Floats, common: Floats) -> Floats:
        by_group = gradient.reshape(len(self.cores), -1)
        mean = by_group.mean(axis=0)
        solved = self._solve_apart((by_group - mean).ravel()).reshape(by_group.shape)
        solved += mean / np.where(common > 0, common, np.inf) - solved.mean(axis=0)
        return solved.ravel()

    def _solve_apart(self, gradient: Floats) -> Floats:
        head = self._split(gradient)[0]
        if head.size:
            head = np.matvec(self._roots, np.vecmat(head, self._roots))
        solved = gradient.reshape(self._reciprocals.shape) * self._reciprocals
        solved[:, : head.shape[1]] = head
        return solved.ravel()

    def solve_within(self, free: Mask, gradients: Floats) -> Floats:
        """`solve` for each row of `gradients`, with the entries that are not free held still.

        One that is not exact must have been damped.
        """
        if self.exact:
            solved = np.zeros_like(gradients)
            solved[:, free] = invert(self.cores[0][np.ix_(free, free)]).solve(gradients[:, free])
            return solved
        core = self.cores.shape[1]
        usable = (free & (self.own() > 0)).reshape(len(self.cores), -1)
        sides = gradients.reshape(len(gradients), *usable.shape) * usable
        sides *= self._reciprocals
        # Each core's free entries come first, and all are cut to one size, to be solved at once.
        most = usable[:, :core].sum(axis=1).max()
        order = np.argsort(~usable[:, :core], axis=1, kind="stable")[:, :most]
        groups = np.arange(len(order))[:, None]
        cores, kept = (
            self.cores[groups[..., None], order[..., None], order[:, None]],
            usable[groups, order],
        )
        cores = np.where(kept[..., None] & kept[:, None], cores, np.eye(most))
        heads = np.linalg.solve(cores, sides[:, groups, order].transpose(1, 2, 0))
        sides[:, groups, order] = heads.transpose(2, 0, 1)
        return np.asarray(sides).reshape(gradients.shape)

    def largest(self) -> float:
        """The largest eigenvalue, or a bound on it if the Hessian is not exact."""
        cores = np.linalg.eigvalsh(self.cores).max(axis=1, initial=0)
        return float((cores + self.diagonal.sum(axis=1)).max())

    @cached_property
    def _roots(self) -> Floats:
        """Those of the `inverses`, stacked."""
        roots = np.zeros_like(self.cores)
        for root, inverse in zip(roots, self.inverses, strict=True):
            root[:, : inverse.rank] = inverse.root
        return roots

    @cached_property
    def _reciprocals(self) -> Floats:
        """Of the `diagonal`, after a 1 for each entry of a core."""
        whole = np.hstack([np.ones(self.cores.shape[:2]), self.diagonal])
        whole[~(whole > 0)] = np.inf
        return np.reciprocal(whole, out=whole)

    def _split(self, vector: Floats) -> tuple[Floats, Floats]:
        groups, core = self.cores.shape[:2]
        shaped = vector.reshape(groups, -1)
        return shaped[:, :core], shaped[:, core:]

    def _join(self, head: Floats, tail: Floats) -> Floats:
        return np.concatenate([head, tail], axis=1).ravel()
