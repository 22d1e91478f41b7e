"""The `Agent` class, the baselines, users' policies, the registry of names, and seating."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"names": ["load"]})
