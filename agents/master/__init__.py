"""How well can War be played? By a search and a network, each of which improves the other."""
