"""A model of J's curvature: a measured Hessian, corrected by what later steps showed (L-BFGS)."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg.blas import daxpy

from service.blocks import Floats, Mask
from service.descent.hessian import Hessian

MEMORY = 20
# For a vast θ, each step that is remembered costs about as much as it saves.
MIN_MEMORY, MAX_SECANT_CELLS = 3, 2**22
# A relative ridge that makes every subset of terms solvable, however collinear.
DAMPING = 1e-9


@dataclass(frozen=True, slots=True)
class Secant:
    step: Floats
    change: Floats
    product: float


class Preconditioner(Protocol):
    @property
    def exact(self) -> bool: ...

    def solve(self, gradient: Floats, /) -> Floats: ...


class QuasiNewton[P: Preconditioner]:
    def __init__(self, hessian: P, secants: Sequence[Secant] = ()) -> None:
        self.hessian = hessian
        self.secants = deque(secants, MEMORY)

    def learn(self, step: Floats, change: Floats) -> None:
        """Takes in that the gradient changed by `change` over `step`."""
        product = float(step @ change)
        if product > 0:
            self.secants.append(Secant(step, change, product))
        if len(self.secants) > max(MAX_SECANT_CELLS // len(step), MIN_MEMORY):
            self.secants.popleft()

    def step(self, gradient: Floats) -> Floats:
        """−H⁻¹·gradient"""
        rest, shares = -gradient, []
        for secant in reversed(self.secants):
            shares.append(secant.step @ rest / secant.product)
            rest = daxpy(secant.change, rest, a=-shares[-1])
        solution = self.hessian.solve(rest)
        solution *= 1 / self._stiffness()
        for secant in self.secants:
            share = shares.pop() - secant.change @ solution / secant.product
            solution = daxpy(secant.step, solution, a=share)
        return solution

    def _stiffness(self) -> float:
        """How far an inexact Hessian understates the curvature, going by the last step."""
        if self.hessian.exact or not self.secants:
            return 1.0
        last = self.secants[-1]
        return float(last.change @ self.hessian.solve(last.change)) / last.product or 1.0


class Curvature(QuasiNewton[Hessian]):
    def explicit(self) -> ExplicitCurvature:
        base = self.hessian.plus(DAMPING * self.hessian.own()).scaled(self._stiffness())
        model = ExplicitCurvature(base, np.empty((0, len(base.own()))), np.empty(0))
        for secant in self.secants:
            model = model.corrected(secant)
        return model


@dataclass(frozen=True)
class ExplicitCurvature:
    """The same model as base + Σ sign·v·vᵀ, which can be solved for a subset of θ."""

    base: Hessian
    vectors: Floats
    signs: Floats

    def times(self, vector: Floats) -> Floats:
        return np.asarray(
            self.base.times(vector) + (self.signs * (self.vectors @ vector)) @ self.vectors
        )

    def corrected(self, secant: Secant) -> ExplicitCurvature:
        expected = self.times(secant.step)
        product = float(expected @ secant.step)
        if not product > 0:
            return self
        added = [secant.change / np.sqrt(secant.product), expected / np.sqrt(product)]
        vectors = np.vstack([self.vectors, *added])
        return ExplicitCurvature(self.base, vectors, np.append(self.signs, [1.0, -1.0]))

    def solve_within(self, free: Mask, gradient: Floats) -> Floats:
        """By Woodbury's identity."""
        solved = self.base.solve_within(free, np.vstack([gradient, self.vectors]))
        inner = np.diag(self.signs) + self.vectors @ solved[1:].T
        shares = np.linalg.lstsq(inner, self.vectors @ solved[0], rcond=0)[0]
        solution: Floats = solved[0] - shares @ solved[1:]
        return solution
