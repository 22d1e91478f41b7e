"""The path that pickles of release 0.1.0 name."""

from war_env.experiments.measures.comparison import Comparison
from war_env.experiments.measures.match_up import MatchUp

__all__ = ["Comparison", "MatchUp"]
