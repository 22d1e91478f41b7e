"""Text and pictures of games. Drawing knows nothing of the envs."""

from typing import TYPE_CHECKING

from war_env.support import lazy

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy.attributes(__name__)
