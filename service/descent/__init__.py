"""Losses, penalties, the objective J(θ), the solvers, and the one loop that drives them."""
