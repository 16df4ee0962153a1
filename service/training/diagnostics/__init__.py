"""The verdict on a model, and one file for each thing that can make it untrustworthy."""
