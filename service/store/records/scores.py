"""How models scored on datasets."""
