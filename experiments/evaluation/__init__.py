"""Measuring agents and games: match-ups, their statistics, exploits and the frozen tasks."""
