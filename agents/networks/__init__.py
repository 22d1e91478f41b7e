"""Storing trained networks, and playing with them."""

from war_env import migrations

__getattr__ = migrations.find  # pickles of release 0.1.0 look for `Network` and `Trained` here
