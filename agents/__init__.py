"""Agents beyond the baselines: search, trained networks, the exact solver, and training."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("learners")  # a module, which a star import leaves alone
