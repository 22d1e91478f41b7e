"""Text and pictures of games. Drawing knows nothing of the envs."""
