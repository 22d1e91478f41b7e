"""Lining the two piles up around my next free place. Nothing here has weights, or knows who wins.

A reader turns observations into a window of each pile, counts of each pile's known cards, and the
observation's other fields. The counts are by rank, and by whether the other pile has a higher card
at the same place.
"""

import torch
from torch import Tensor, nn

from war_env.observation import Layout

BEHIND, AHEAD = 6, 4  # places of the window before my next free one, and from it on
PLACES = BEHIND + AHEAD
_SEQUENCES = ("piles", "packets", "joined", "history_ranks", "history_seats")


class Reader(nn.Module):
    """Reads the piles that the `cards` view shows."""

    def __init__(self, seen: Layout) -> None:
        super().__init__()
        self.ranks, self.deck = seen.rules.top_rank, seen.rules.deck_size
        self.spans = {field.name: span for field, span in seen.fields.items()}
        others = [span for name, span in self.spans.items() if name not in _SEQUENCES]
        self.others = slice(others[0].start, others[-1].stop)
        self.size = 2 * (PLACES + 2 * self.ranks) + self.others.stop - self.others.start
        # They come last in what it returns.
        self.rule_numbers = sum(
            span.stop - span.start for name, span in self.spans.items() if name.startswith("rule_")
        )

    def initial_state(self, rows: int) -> Tensor:
        return torch.zeros(rows, 0)

    def whole(self, observations: Tensor, field: str, unit: int) -> Tensor:
        return (observations[:, self.spans[field]] * unit).round()

    def piles(self, observations: Tensor, sizes: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Ranks of shape (rows, 2, deck) from the top, with 0 for none or unknown; the state."""
        return self.whole(observations, "piles", self.ranks).reshape(-1, 2, self.deck), state

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        sizes = self.whole(observations, "pile_sizes", self.deck).long()
        piles, state = self.piles(observations, sizes, state)
        places = sizes[:, :1, None] + torch.arange(PLACES).expand(2, -1)
        window = nn.functional.pad(piles, (BEHIND, AHEAD)).gather(2, places)
        kinds = 2 * piles.long() + (piles < piles.flip(1))
        counts = torch.zeros(len(piles), 2, 2 * self.ranks + 2)
        counts = counts.scatter_add(2, kinds, torch.full_like(piles, self.ranks / self.deck))
        parts = window.flatten(1), counts[:, :, 2:].flatten(1), observations[:, self.others]
        return torch.cat(parts, dim=1), state


class RememberingReader(Reader):
    """Rebuilds the piles from `history`. Its state is a shift register of the rival's cards."""

    def initial_state(self, rows: int) -> Tensor:
        return torch.zeros(rows, self.deck)

    def piles(self, observations: Tensor, sizes: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        ranks = self.whole(observations, "history_ranks", self.ranks)
        seats = self.whole(observations, "history_seats", 2)
        ages, is_mine = torch.arange(self.deck), (seats == 1).long()
        mine_so_far = is_mine.cumsum(1)

        # My last decision put a card under, so what the rival has put since then comes first.
        news = ((seats == 2) & (mine_so_far == 0)).sum(1, keepdim=True)
        sources = torch.where(ages < news, ages, ages - news + ranks.shape[1])
        state = torch.cat([ranks, state], dim=1).gather(1, sources)

        # Of my own pile only the end matters, and the history has that.
        own = torch.zeros(len(ranks), max(self.deck, ranks.shape[1]))
        own = own.scatter_add(1, (mine_so_far - 1).clamp(min=0), ranks * is_mine)
        latest_first = torch.stack([own[:, : self.deck], state], dim=1)
        age_at = sizes[:, :, None] - 1 - ages
        return latest_first.gather(2, age_at.clamp(min=0)) * (age_at >= 0), state
