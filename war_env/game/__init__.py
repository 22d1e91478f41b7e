"""What is one game, in Python? Its cards, deal, seed, course, story, replay and tree."""

from typing import TYPE_CHECKING

from war_env.support import lazy

if TYPE_CHECKING:
    from war_env.game.game import Game
else:
    __getattr__, __dir__ = lazy.attributes(__name__)

__all__ = ["Game"]
