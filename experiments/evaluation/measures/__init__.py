"""Measurements that run in memory: comparisons, statistics of games, and solved decks."""
