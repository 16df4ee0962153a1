"""How well scores match their targets. The metrics of different rows add up."""
