# The names that lazy_loader imports on first use. Type checkers read this file too.

from . import (
    agent as agent,
    agents as agents,
    casino as casino,
    engine as engine,
    envs as envs,
    experiments as experiments,
    game as game,
    observation as observation,
    policy as policy,
    render as render,
    ruleset as ruleset,
    simulation as simulation,
)
from .envs.batch import Batch as Batch, Step as Step
from .envs.aec import env as env
from .envs.parallel import parallel_env as parallel_env
from .envs.sb3_factory import sb3_vec_env as sb3_vec_env
from .game.deals import read_deal as read_deal
from .game.story import Event as Event
from .game.game import Game as Game
from .game.replays import load_replay as load_replay, save_replay as save_replay
from .observation import decode as decode
from .policy.agent import Agent as Agent
from .policy.users import FunctionPolicy as FunctionPolicy, Policy as Policy
from .render.animation import save_gif as save_gif
from .render.telling import tell as tell
from .ruleset import PRESETS as PRESETS, Rules as Rules, rules as rules
from .simulation import Results as Results, play_game as play_game, simulate as simulate

__version__: str
