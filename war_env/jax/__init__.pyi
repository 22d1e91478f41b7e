# The names that lazy_loader imports on first use. Type checkers read this file too.

from .agent import as_agent as as_agent
from .env import Env as Env, State as State, auto_reset as auto_reset, make as make
