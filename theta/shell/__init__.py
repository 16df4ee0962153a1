"""The `theta` command."""
