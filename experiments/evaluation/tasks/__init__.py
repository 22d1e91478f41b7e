"""The frozen tasks, the agents that may enter them, and their score."""
