"""One game in Python: its cards, deal, seed, state, story, replay and tree."""

from war_env.support import moved

__getattr__ = moved.find  # pickles of release 0.1.0 look for `Game` here
