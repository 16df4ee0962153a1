"""The moves of aliases."""
