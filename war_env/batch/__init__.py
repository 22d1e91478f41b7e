"""Many games that step together."""

from war_env import migrations

__getattr__ = migrations.find  # pickles of release 0.1.0 look for `Batch` and `Step` here
