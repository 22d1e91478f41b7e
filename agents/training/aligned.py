"""The learners' networks, whose weights are shared over places and ranks, and their inputs.

A feature extractor has no weights, and does not know who wins. It lines the two piles up around my
next free place, and gives a window of each, counts of each pile's known cards, and the
observation's other fields. The counts are by rank, and by whether a higher card lies opposite.
"""

import torch
from torch import Tensor, nn

from war_env.observation import Layout

BEHIND, AHEAD = 6, 4  # places of the window before my next free one, and from it on
PLACES = BEHIND + AHEAD
_SEQUENCES = ("piles", "packets", "joined", "history_ranks", "history_seats")

_CHANNELS, _KERNEL, _FILTERS = 5, 3, 8
_WINDOWS = 2 * PLACES
# Of an action with each rival card ahead: higher or lower, and equal. One more is a constant.
_COMPARISONS = 2 * AHEAD + 1


class FeatureExtractor(nn.Module):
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


class RecurrentFeatureExtractor(FeatureExtractor):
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


class Actor(nn.Module):
    """A convolution along the aligned piles, which can notice wars, and a dense layer say what it
    is worth to be higher than the rival's card at each place ahead, or equal to it. Every action
    is scored by those same numbers."""

    def __init__(self, extractor: FeatureExtractor, width: int) -> None:
        super().__init__()
        self.ranks, self.first_rule = extractor.ranks, extractor.size - extractor.rule_numbers
        # On patches, since Conv1d is slow with so few channels.
        self.convolution = nn.Linear(_CHANNELS * _KERNEL, _FILTERS)
        self.dense = nn.Linear(_FILTERS * (PLACES - _KERNEL + 1) + extractor.size - _WINDOWS, width)
        self.worths = nn.Linear(width + extractor.rule_numbers, 2 * _COMPARISONS + 1)
        nn.init.zeros_(self.worths.weight)
        nn.init.zeros_(self.worths.bias)

    def forward(self, read: Tensor) -> Tensor:
        own, rival = read[:, :PLACES], read[:, PLACES:_WINDOWS]
        is_known = rival.clamp(max=1)
        channels = own / self.ranks, rival / self.ranks, is_known, *_compare(own, rival, own)
        along = torch.stack(channels, dim=2).flatten(1).unfold(1, _CHANNELS * _KERNEL, _CHANNELS)
        filtered = self.convolution(along).relu().flatten(1)
        hidden = self.dense(torch.cat([filtered, read[:, _WINDOWS:]], dim=1)).relu()
        worths = self.worths(torch.cat([hidden, read[:, self.first_rule :]], dim=1))

        actions = torch.arange(self.ranks + 1.0)
        order, ties = _compare(actions, rival[:, BEHIND:, None], 1)
        comparisons = torch.cat([order, ties, torch.ones_like(order[:, :1])], dim=1)
        # A logit is a parabola in the action's rank, whose terms depend on the comparisons.
        level, slope = (worths[:, :-1].reshape(-1, 2, _COMPARISONS) @ comparisons).unbind(1)
        height = actions / self.ranks * 2 - 1
        return level + (slope + worths[:, -1:] * height) * height


def _compare(own: Tensor, rival: Tensor, own_known: Tensor | int) -> tuple[Tensor, Tensor]:
    """1 if higher and -1 if lower; 1 if equal. Both are 0 unless both cards are known."""
    known = (rival * own_known).clamp(max=1)
    order = (own - rival).sign() * known
    return order, known - order.abs()


class ActorAndCritic(nn.Module):
    """Both heads in the form of SB3's `MlpExtractor`. The actor's outputs are the logits."""

    def __init__(self, extractor: FeatureExtractor, width: int) -> None:
        super().__init__()
        self.forward_actor = Actor(extractor, width)
        self.critic = nn.Linear(extractor.size - _WINDOWS, width)
        self.latent_dim_pi, self.latent_dim_vf = extractor.ranks + 1, width

    def forward_critic(self, read: Tensor) -> Tensor:
        return self.critic(read[:, _WINDOWS:]).relu()

    def forward(self, read: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(read), self.forward_critic(read)


class Player(nn.Module):
    """The network from observations to logits, in the form that `export` takes."""

    def __init__(self, extractor: FeatureExtractor, actor: Actor) -> None:
        super().__init__()
        self.extractor, self.actor = extractor, actor

    def forward(self, observations: Tensor) -> Tensor:
        return self.actor(self.extractor(observations, None)[0])


class RecurrentPlayer(nn.Module):
    """The same for a feature extractor with a state."""

    def __init__(self, extractor: FeatureExtractor, actor: Actor) -> None:
        super().__init__()
        self.extractor, self.actor = extractor, actor

    def initial_state(self, rows: int) -> Tensor:
        return self.extractor.initial_state(rows)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        read, state = self.extractor(observations, state)
        return self.actor(read), state
