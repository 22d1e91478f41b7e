"""How is it done faster on a CPU? Each path here gives the numbers of the general code."""
