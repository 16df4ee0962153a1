"""Which rows validation holds out."""
