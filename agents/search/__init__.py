"""What does each action come to, when it is played out?"""

from war_env.agents.search.search import Search

__all__ = ["Search"]
