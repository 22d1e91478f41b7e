"""Casino War: its baselines and exact house edges. The env is `war/Casino-v0`."""

from war_env.casino.edges import house_edges
from war_env.casino.players import AlwaysSurrender, AlwaysWar, BestChoice

__all__ = ["AlwaysSurrender", "AlwaysWar", "BestChoice", "house_edges"]
