"""The default numbers of games, and their limit."""

COMPARISON_GAMES = 2000
STATISTICS_GAMES = 10_000
DATASET_GAMES = 1000
CASINO_HANDS = 2_000_000
SMALL_DECK = 16  # the most cards on which games are short, and searches cheap
EXPLOIT_GAMES = (4000, 400)  # on a small deck, and on any other
MAX_GAMES = 10**12
