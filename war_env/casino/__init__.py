"""Casino War: its baselines and exact house edges. The env is `war/Casino-v0`."""

from typing import TYPE_CHECKING

from war_env.support import lazy

if TYPE_CHECKING:
    from war_env.casino.edges import house_edges
    from war_env.casino.players import AlwaysSurrender, AlwaysWar, BestChoice
else:
    __getattr__, __dir__ = lazy.attributes(__name__)

__all__ = ["AlwaysSurrender", "AlwaysWar", "BestChoice", "house_edges"]
