"""The doors to RL libraries. No rule lives here."""
