"""A rule of thumb whose memory is written by hand, to measure what remembering is worth.

war evaluate memory_by_hand:ByHand --task memory_small
war evaluate memory_by_hand:ByHand:ranks=9,suits=4,history=8 --task memory_medium
"""

import numpy as np

import war_env


class ByHand:
    """Notes which of the rival's cards will meet the places under its own pile."""

    view, stateful = "table", True

    def __init__(self, ranks=8, suits=3, history=6):
        self.rules, self.history = war_env.rules("pyanitsa", ranks=ranks, suits=suits), history
        self.notes, self.blank = {}, np.zeros(2 * self.rules.deck_size, np.int8)
        # What a card (column) wins or loses against another (row). Row 0 is for an unknown one.
        rank = np.arange(ranks + 1)
        worth = 1 + 8 * (rank / ranks) ** 4
        self.gains = np.sign(rank - rank[:, None]) * np.minimum(worth, worth[:, None])
        self.gains[ranks, 1], self.gains[1, ranks] = worth[ranks], -worth[ranks]
        self.gains[0] = self.gains[1:].mean(axis=0)

    def act(self, observations, masks, episodes):
        seen = war_env.decode(observations, self.rules, self.view, self.history)
        # Column 0 is the card that will meet my next one, column 1 the card after it, and so on.
        meets = np.array([self.notes.get(episode, self.blank) for episode in episodes.tolist()])
        is_rivals = seen.history_seats == 2
        columns = np.diff(seen.pile_sizes.astype(int)) - is_rivals.cumsum(axis=1)
        rows, ages = np.nonzero(is_rivals & (columns >= 0))
        meets[rows, columns[rows, ages]] = seen.history_ranks[rows, ages]

        # A card that does not go first goes second. Of two equally good ones, take the higher.
        scores = self.gains[meets[:, 0]] - self.gains[meets[:, 1]] + 1e-6 * np.arange(len(masks.T))
        actions = np.where(masks, scores, -np.inf).argmax(axis=1)

        # Once a single rank is left, the rest of the pot goes under without a decision.
        left = seen.pot - np.eye(len(masks.T))[actions, 1:]
        put = np.where((left > 0).sum(axis=1) > 1, 1, seen.pot_size).astype(int)
        later = np.take_along_axis(
            meets, (put[:, None] + np.arange(len(meets.T))) % len(meets.T), 1
        )
        later[:, self.rules.deck_size :] = 0
        self.notes.update(zip(episodes.tolist(), later, strict=True))
        return actions

    def forget(self, episodes):
        for episode in episodes.tolist():
            self.notes.pop(episode, None)
