# The names that lazy_loader imports on first use. Type checkers read this file too.

from . import learners as learners
from .solver.expectation import Expectation as Expectation, expectation as expectation
from .solver.line import Line as Line, solve_deal as solve_deal
from .solver.response import best_response as best_response, exploitability as exploitability
from .solver.solution import Solution as Solution, solve as solve
from .loading import Agent as Agent, load as load
from .master.iterate import iterate as iterate
from .networks.exporting import export as export
from .readers.reader import reader as reader
from .training.train import train as train
