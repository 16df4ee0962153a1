"""Jobs with no target: k-means, and what sets each cluster apart."""
