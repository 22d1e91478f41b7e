"""The strategies that the engine plays itself, with no return to Python."""
