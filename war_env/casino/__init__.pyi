# The names that lazy_loader imports on first use. Type checkers read this file too.

from .edges import house_edges as house_edges
from .players import (
    AlwaysSurrender as AlwaysSurrender,
    AlwaysWar as AlwaysWar,
    BestChoice as BestChoice,
)
