"""The fast paths. Each gives exactly the results of the general code."""
