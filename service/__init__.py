"""Theta: from a table to a trained, explained, served model in two calls."""
