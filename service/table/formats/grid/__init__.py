"""Finds the table in a grid of cells, whether that came from text or from a spreadsheet."""
