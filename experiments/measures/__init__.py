"""What is measured, in memory: comparisons, statistics of games, and solved decks."""
