"""How many games are played unless asked otherwise, and at most."""

COMPARISON_GAMES = 2000
STATISTICS_GAMES = 10_000
DATASET_GAMES = 1000
MAX_GAMES = 10**12
