"""Fits that are judged on held-out rows, and the search for a penalty."""
