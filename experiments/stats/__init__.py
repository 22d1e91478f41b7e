"""How sure is a figure? Sums of many games, and the 95% intervals that follow from them."""
