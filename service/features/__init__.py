"""Survey the rows, freeze a plan, encode a chunk."""
