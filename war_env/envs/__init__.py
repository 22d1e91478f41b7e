"""The envs, and their adapters to RL libraries. No rule of the game lives here."""
