"""The path that pickles of release 0.1.0 name."""

from war_env.experiments.stats.intervals import Estimate

__all__ = ["Estimate"]
