"""What is one game, in Python? Its cards, deal, seed, course, story, replay and tree."""

from war_env.game.game import Game

__all__ = ["Game"]
