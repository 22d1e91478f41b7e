"""Agents beyond the baselines: search, trained networks, the exact solver, and training."""

from war_env.policy import load

__all__ = ["load"]
