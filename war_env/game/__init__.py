"""One game in Python: its cards, deal, seed, state, story, replay and tree."""

from war_env import migrations

__getattr__ = migrations.find  # pickles of release 0.1.0 look for `Game` here
