"""Statistics: sums over many games, 95% confidence intervals, and equilibria of payoff matrices."""
