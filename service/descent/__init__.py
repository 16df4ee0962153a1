"""The mean loss, the penalty, the cost J(θ), the solvers, and the one loop that drives them."""
