"""Options and a table to a trained model. `train.py` tells the whole story."""
