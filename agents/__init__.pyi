# The names that lazy_loader imports on first use. Type checkers read this file too.

from . import learners as learners
from .exact.expectation import Expectation as Expectation, expectation as expectation
from .exact.line import Line as Line, solve_deal as solve_deal
from .exact.response import best_response as best_response, exploitability as exploitability
from .exact.solution import Solution as Solution, solve as solve
from .loading import Agent as Agent, load as load
from .master.iterate import iterate as iterate
from .network.exporting import export as export
from .training.train import train as train
