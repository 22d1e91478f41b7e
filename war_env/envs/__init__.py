"""The doors to RL libraries. No rule lives here."""

from typing import TYPE_CHECKING

from war_env.support import lazy

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy.attributes(__name__)
