"""A searcher of your own: Monte Carlo tree search over resampled games, on a small deck.

Each iteration imagines a new world that fits what the seat knows. The tree holds the seat's own
decisions, found by what it observes there, and the rival plays at random.

    war compare tree_search:TreeSearch:iterations=100 random --preset mini
"""

import collections
import math
import random

import war_env


class TreeSearch:
    def __init__(self, iterations=40, exploration=1.0):
        self.iterations, self.exploration = iterations, exploration

    def decide(self, game):
        seat, rng = game.player, random.Random(0)
        tree = collections.defaultdict(dict)  # observation -> action -> [visits, sum of payoffs]
        for iteration in range(self.iterations):
            world, path, in_tree = game.resample(seat, iteration), [], True
            while not world.over:
                action = rng.choice(legal := world.legal_actions())
                if in_tree and world.player == seat:
                    node = tree[world.observe(seat, "cards").tobytes()]
                    action = self.select(node, legal)
                    in_tree = action in node  # one new branch for each iteration
                    path.append(node.setdefault(action, [0, 0.0]))
                world.apply(action)
            for branch in path:
                branch[0] += 1
                branch[1] += world.payoffs[seat]
        root = tree[game.observe(seat, "cards").tobytes()]
        return max(root, key=root.get)

    def select(self, node, legal):
        def promise(action):
            visits, payoff = node.get(action, (0, 0.0))
            if not visits:
                return math.inf
            tries = sum(own for own, _ in node.values())
            return payoff / visits + self.exploration * math.sqrt(math.log(tries) / visits)

        return max(legal, key=promise)


if __name__ == "__main__":
    rules = war_env.rules("mini", max_battles=60)
    print(war_env.experiments.compare(rules, [TreeSearch(), "random"], games=200))
