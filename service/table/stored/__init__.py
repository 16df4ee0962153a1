"""The file in which a dataset is kept."""
