"""Curves and pairs: finding them, setting their smoothness, and fitting them."""
