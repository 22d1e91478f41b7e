"""Who decides? The `Agent` class, the baselines, users' objects, names and seating."""

from war_env.policy.names import AGENTS, load

__all__ = ["AGENTS", "load"]
