"""`Agent` and `load` are public in this package, and defined below it, where the envs need them."""

from war_env.policy.agent import Agent
from war_env.policy.names import load

__all__ = ["Agent", "load"]
