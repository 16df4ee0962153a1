"""The mean loss, the penalty, the objective J(θ), the solvers, and the one loop that drives them."""
