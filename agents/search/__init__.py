"""Agents that play each legal action out in determinized games, and take the best on average.

A determinization is a copy of the game in which all that the deciding seat does not know has been
resampled. The choice by rollouts follows Tesauro and Galperin (1996), "On-line Policy Improvement
using Monte-Carlo Search". `Search` plays its rollouts with baselines, and `Lookahead` with any
agents. `rollouts` has the determinizer and the sampler, which they share with `master`.
"""

from war_env.agents.search.search import Search

__all__ = ["Search"]
