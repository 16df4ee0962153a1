"""Holds new rows against a model's profile: `counting` tallies them, and `report` judges that."""
