"""The lasting path of `Agent`, for subclasses."""

from war_env.policy.agent import Agent
from war_env.support import moved

__all__ = ["Agent"]
__getattr__ = moved.find  # pickles of release 0.1.0 look for the built-in agents here
