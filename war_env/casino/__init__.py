"""Casino War: its baselines and exact house edges. The env is `war/Casino-v0`."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
