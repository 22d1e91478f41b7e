"""The loops that Python calls: for one game, for a batch, and for whole games."""
