"""Counts of the rows that models were asked about."""
