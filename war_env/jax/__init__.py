"""War in pure JAX, with Pgx's interface: for `jit`, `vmap`, `scan` and mctx."""

import lazy_loader

from war_env.support import checks

checks.require_extra("jax", "jax")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
