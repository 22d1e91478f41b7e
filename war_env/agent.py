"""The lasting path of `Agent`, for subclasses."""

from war_env import migrations
from war_env.policy.agent import Agent

__all__ = ["Agent"]
__getattr__ = migrations.find  # pickles of release 0.1.0 look for the built-in agents here
