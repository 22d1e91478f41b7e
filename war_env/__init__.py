"""The card game War as a reinforcement-learning and game-theory environment."""

from war_env.support import startup as _startup

_startup.exit_quietly_on_ctrl_c()  # before the slow imports

from pathlib import Path as _Path

import lazy_loader as _lazy_loader

from war_env import migrations as _migrations

__version__ = "0.3.0"
__all__ = [
    "PRESETS",
    "Agent",
    "Batch",
    "Event",
    "FunctionPolicy",
    "Game",
    "Policy",
    "Results",
    "Rules",
    "Step",
    "decode",
    "env",
    "load_replay",
    "parallel_env",
    "play_game",
    "read_deal",
    "rules",
    "save_gif",
    "save_replay",
    "sb3_vec_env",
    "simulate",
    "tell",
]
__getattr__, __dir__, _ = _lazy_loader.attach_stub(__name__, __file__)  # see __init__.pyi

# In a checkout, agents/ and experiments/ lie beside this package and not inside it.
_package = _Path(__file__).parent
if not (_package / "agents").is_dir() and (_package.parent / "pyproject.toml").is_file():
    __path__.append(str(_package.parent))


restore = _migrations.restore  # pickles name it here
_migrations.serve_gone_modules()

if not _startup.only_asks_for_help():  # Gymnasium is slow to import
    from war_env.envs.registration import register as _register

    _register()
