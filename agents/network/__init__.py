"""How are trained networks stored and played?"""

from war_env.agents.network.network import Network, Trained

__all__ = ["Network", "Trained"]
