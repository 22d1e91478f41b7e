"""Readers: agents that know a rival's policy, and infer its secret orders from it.

War has no private luck. All that a seat hides is its own orders, so whoever knows its policy can
work out what it probably did. `game_log` keeps the decisions of a game, `posterior` follows them
with a model of the rival, and `reader` plays in the worlds that come of it.
"""
