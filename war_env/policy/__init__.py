"""Who decides? The `Agent` class, the baselines, users' objects, names and seating."""

from typing import TYPE_CHECKING

from war_env.support import lazy

if TYPE_CHECKING:
    from war_env.policy.catalogue import AGENTS
    from war_env.policy.names import load
else:
    __getattr__, __dir__ = lazy.attributes(__name__)

__all__ = ["AGENTS", "load"]
