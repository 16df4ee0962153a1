"""The use cases. Each owns its transaction, and none knows about HTTP."""
