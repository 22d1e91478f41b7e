"""The exact solver for two players. docs/solving.md explains the method."""
