"""Many games that step together."""

from war_env.support import moved

__getattr__ = moved.find  # pickles of release 0.1.0 look for `Batch` and `Step` here
