"""What can be asked of a trained model: its summary, and its score on a table."""
