"""The processes, and what stands between a socket and Flask."""
