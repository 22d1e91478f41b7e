"""Storing trained networks, and playing with them."""

from war_env.support import moved

__getattr__ = moved.find  # pickles of release 0.1.0 look for `Network` and `Trained` here
