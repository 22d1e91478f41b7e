"""Comparing agents, and running whole experiments from configs.

`compare` and `game_statistics` answer at once, in memory, and `evaluate` scores an agent on a
frozen task. `run` runs a config into a folder, and can be stopped and resumed. `benchmark`
measures the package itself.

Each layer here imports only those after it: cli, benchmarks, runs, report, kinds, configs,
tasks, exploiting, measures, tables, stats.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
