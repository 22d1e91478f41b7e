"""The networks of `fast_ppo`, by name. In each, the policy and the value share the hidden layers.

Logits have the shape (actions, rows) here, since torch's softmax is slow along a short last axis.
"""

import copy
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from war_env.engine.state import encode_rules
from war_env.observation import Layout
from war_env.policy.names import USERS_MODULES, import_users
from war_env.support import checks

# From one step's inputs and states to its outputs and the next states.
Cell = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]

_PILES = ("piles", "packets", "joined")
_AHEAD = 3  # places under my pile, with whose rival cards an action is compared
_CHANNELS = 16  # of each place, in `conv` and `attention`
_QUERIES = 6
_READOUT = 6  # so large that `rank_rnn` learns from its state before its policy has settled


class ActorCritic(nn.Module):
    """What `fast_ppo` trains."""

    floats_per_row = 0  # that it holds while it learns, besides those of its dense layers

    def features(self, observations: Tensor) -> Tensor:
        """The part that has no weights, which is computed only once for each decision."""
        return observations

    def evaluate(self, features: Tensor, recur: Any = None) -> tuple[Tensor, Tensor]:
        """Logits of shape (actions, rows), and values of shape (rows,)."""
        raise NotImplementedError

    def forward(self, observations: Tensor) -> Tensor:
        return self.evaluate(self.features(observations))[0].T

    def actor(self) -> nn.Module:
        """The module that plays, in a form that `agents.export` takes."""
        return self


def _dense(inputs: int, layers: Sequence[int]) -> nn.Sequential:
    pairs = itertools.pairwise([inputs, *layers])
    return nn.Sequential(*(part for pair in pairs for part in (nn.Linear(*pair), nn.ReLU(True))))


class _Heads(nn.Module):
    """The last layer. It starts as zeros, so the first policy is uniform."""

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.policy, self.value = nn.Linear(width, outputs), nn.Linear(width, 1)
        for weight in self.parameters():
            nn.init.zeros_(weight)

    def forward(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        weight = torch.cat([self.policy.weight, self.value.weight])
        bias = torch.cat([self.policy.bias, self.value.bias])
        outputs, values = torch.addmm(bias[:, None], weight, hidden.T).split(len(weight) - 1)
        return outputs, values[0]


class _RankHeads(nn.Module):
    """Heads whose weights are shared over the ranks. They say what it is worth to play a high
    card, and to be above or equal to each of some `references`, which are ranks of shape
    (rows, count). Every action is scored by those same numbers."""

    table: Tensor
    starts: Tensor

    def __init__(self, width: int, count: int, heights: Tensor) -> None:
        super().__init__()
        self.heads, actions = _Heads(width, 2 * count + 1), len(heights)
        # What one unit of each worth adds to each logit, for every rank of its reference.
        order = (heights[:, None] - torch.arange(actions)).sign()
        table = torch.cat([order, 1 - order.abs(), heights[:, None] * 2 / actions - 1], dim=1)
        starts = torch.tensor([0] * count + [actions] * count + [2 * actions])
        self.register_buffer("table", table, persistent=False)
        self.register_buffer("starts", starts[:, None], persistent=False)

    def forward(self, hidden: Tensor, references: Tensor) -> tuple[Tensor, Tensor]:
        worths, values = self.heads(hidden)
        ranks = references.T.long()
        columns = torch.cat([ranks, ranks, torch.zeros_like(ranks[:1])]) + self.starts
        spread = worths.new_zeros(self.table.shape[1], len(hidden)).scatter_add(0, columns, worths)
        return self.table @ spread, values


class MLP(ActorCritic):
    """Dense ReLU layers on the whole observation."""

    def __init__(self, seen: Layout, layers: Sequence[int]) -> None:
        super().__init__()
        self.hidden, self.heads = _dense(seen.size, layers), _Heads(layers[-1], seen.actions)

    def evaluate(self, features: Tensor, recur: Any = None) -> tuple[Tensor, Tensor]:
        logits, values = self.heads(self.hidden(features))
        return logits, values

    def actor(self) -> nn.Module:
        return nn.Sequential(*self.hidden, self.heads.policy)


class _Recurrent(ActorCritic):
    """The base of networks with a state, which `evaluate` updates through its `recur`."""

    state_size: int

    def initial_state(self, rows: int) -> Tensor:
        return next(self.parameters()).new_zeros(rows, self.state_size)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        def recur(cell: Cell, inputs: Tensor) -> Tensor:
            nonlocal state
            outputs, state = cell(inputs, state)
            return outputs

        return self.evaluate(self.features(observations), recur)[0].T, state


class GRU(_Recurrent):
    """Dense layers, the last of which is a gated recurrent unit (Cho et al., 2014). The heads
    also read that layer's input, so the state need only hold what the observation lacks."""

    def __init__(self, seen: Layout, layers: Sequence[int]) -> None:
        super().__init__()
        if len(layers) < 2:
            raise ValueError("it needs two layers or more, of which the last is its memory")
        self.hidden, width = _dense(seen.size, layers[:-1]), layers[-1]
        # Not `nn.GRUCell`, so that the inputs of all steps can be multiplied at once.
        self.from_input = nn.Linear(layers[-2], 3 * width)
        self.from_state = nn.Linear(width, 3 * width, bias=False)
        self.heads, self.parts = _Heads(sum(layers[-2:]), seen.actions), [2 * width, width]
        self.state_size, self.floats_per_row = width, (16 + 2 * seen.rules.players) * width

    def _cell(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        gates, candidate = inputs.split_with_sizes(self.parts, 1)
        own_gates, own_candidate = self.from_state(state).split_with_sizes(self.parts, 1)
        reset, update = (gates + own_gates).sigmoid().chunk(2, 1)
        state = torch.lerp(state, candidate.addcmul(reset, own_candidate).tanh(), update)
        return state, state

    def evaluate(self, features: Tensor, recur: Any = None) -> tuple[Tensor, Tensor]:
        hidden = self.hidden(features)
        states = recur(self._cell, self.from_input(hidden))
        logits, values = self.heads(torch.cat([hidden, states], dim=1))
        return logits, values


def _spans(seen: Layout) -> dict[str, slice]:
    return {field.name: span for field, span in seen.fields.items()}


class RankRNN(_Recurrent):
    """For two players. A plain recurrent layer (Elman, 1990) runs once for each rank, with the same
    weights. Its input says where the observation shows that rank in the rival's pile, counted from
    my next free place. What it keeps, and for how long, is learnt: its weights start at random.

    It says what each rank is worth as a rival of the card that I put under now, and a learnt table
    makes logits of that. Those of the dense layers, which read the whole observation, are added.
    """

    def __init__(self, seen: Layout, layers: Sequence[int]) -> None:
        super().__init__()
        self.spans, rules = _spans(seen), seen.rules
        if len(layers) < 2:
            raise ValueError("it needs two layers or more, of which the last is its memory")
        if rules.players != 2 or rules.prisoners or rules.winnings != "bottom":
            raise ValueError(
                "it lines up two piles, so it needs players=2, winnings=bottom and no prisoners"
            )
        if "piles" not in self.spans and not seen.history:
            raise ValueError("under the view table it needs a history, which shows it cards")
        self.ranks, self.deck, self.size = rules.top_rank, rules.deck_size, seen.size
        self.places, width = self.deck // 2, layers[-1]  # no later place has a card in both piles
        self.hidden, self.heads = _dense(seen.size, layers[:-1]), _Heads(layers[-2], seen.actions)
        self.from_input = nn.Parameter(torch.zeros(self.places, width))
        self.from_state = nn.Parameter(nn.init.orthogonal_(torch.empty(width, width), 0.9))
        self.to_worths = nn.Parameter(torch.randn(width, 2) * _READOUT / width**0.5)
        # The table starts as a comparison of the ranks: higher or lower, and equal.
        order = (torch.arange(seen.actions)[:, None] - torch.arange(1.0, seen.actions)).sign()
        self.table = nn.Parameter(torch.stack([order, 1 - order.abs()], dim=2).flatten(1) / 2)
        self.state_size = self.ranks * width
        self.floats_per_row = 2 * self.ranks * self.places + 12 * self.state_size

    def features(self, observations: Tensor) -> Tensor:
        """The observation, and the rank that it shows at each place ahead, or 0."""

        def whole(name: str, unit: int) -> Tensor:
            return (observations[:, self.spans[name]] * unit).round()

        mine, rivals = whole("pile_sizes", self.deck).split(1, dim=1)
        if "piles" in self.spans:
            ranks = whole("piles", self.ranks)[:, self.deck :]
            places = torch.arange(self.deck, device=ranks.device) - mine
        else:
            is_rivals = (whole("history_seats", 2) - 1).relu()
            ranks = whole("history_ranks", self.ranks) * is_rivals
            places = rivals - is_rivals.cumsum(1) - mine
        # The first and the last column collect the cards that lie out of reach.
        columns = (places + 1).clamp(0, self.places + 1).long()
        ahead = ranks.new_zeros(len(ranks), self.places + 2).scatter_add(1, columns, ranks)
        return torch.cat([observations, ahead[:, 1:-1]], dim=1)

    def _cell(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        inputs, by_rank = (own.reshape(-1, len(self.from_state)) for own in (inputs, state))
        state = inputs.addmm(by_rank, self.from_state).tanh().reshape(state.shape)
        return state, state

    def evaluate(self, features: Tensor, recur: Any = None) -> tuple[Tensor, Tensor]:
        rows, ahead = len(features), features[:, None, self.size :].long()
        shown = features.new_zeros(rows, self.ranks + 1, self.places).scatter(1, ahead, 1.0)
        inputs = shown[:, 1:].flatten(0, 1) @ self.from_input
        states = recur(self._cell, inputs.reshape(rows, -1))
        worths = (states.reshape(inputs.shape) @ self.to_worths).reshape(rows, -1)
        logits, values = self.heads(self.hidden(features[:, : self.size]))
        return torch.addmm(logits, self.table, worths.T), values


class _OverPlaces(ActorCritic):
    """The base of networks that read the piles place by place. A subclass pools the places."""

    def __init__(self, seen: Layout, layers: Sequence[int], pooled: int) -> None:
        super().__init__()
        self.spans, rules = _spans(seen), seen.rules
        if "piles" not in self.spans:
            raise ValueError(f"it reads the piles, which the view {seen.view} does not show")
        self.ranks, self.deck, self.players = rules.top_rank, rules.deck_size, rules.players
        self.has_prisoners = rules.prisoners
        rows = [self.spans[name] for name in _PILES if name in self.spans]
        self.rows = slice(rows[0].start, rows[-1].stop)
        # A place has its number of each row, whether each card is known, and two comparisons.
        self.inputs = self.players * (len(rows) + 1) + 2 * (self.players - 1)
        self.others = seen.size - (self.rows.stop - self.rows.start)
        self.hidden = _dense(self.others + pooled, layers)
        references = 2 + _AHEAD + 3 * self.has_prisoners
        self.heads = _RankHeads(layers[-1], references, torch.arange(seen.actions))
        self.floats_per_row = 8 * self.deck * (self.inputs + _CHANNELS)

    def pool(self, places: Tensor, free: Tensor, others: Tensor) -> Tensor:
        """`places` has the shape (rows, inputs, deck), and `free` is my next free one."""
        raise NotImplementedError

    def evaluate(self, features: Tensor, recur: Any = None) -> tuple[Tensor, Tensor]:
        rows = features[:, self.rows].reshape(len(features), -1, self.deck)
        others = torch.cat([features[:, : self.rows.start], features[:, self.rows.stop :]], dim=1)
        piles = (rows[:, : self.players] * self.ranks).round()
        known = piles.clamp(max=1)
        both = known[:, :1] * known[:, 1:]
        order = (piles[:, :1] - piles[:, 1:]).clamp(-1, 1) * both
        places = torch.cat([rows, known, order, both - order.abs()], dim=1)
        free = (features[:, self.spans["pile_sizes"]][:, :1] * self.deck).round().long()
        hidden = self.hidden(torch.cat([others, self.pool(places, free, others)], dim=1))

        numbers = torch.arange(self.ranks + _AHEAD, device=features.device)
        ranks, in_pot = numbers[1 : self.ranks + 1], features[:, self.spans["pot"]] > 0
        rivals = nn.functional.pad(piles[:, 1:].amax(dim=1), (0, _AHEAD))
        references = [
            torch.where(in_pot, ranks.float(), 0).amax(dim=1, keepdim=True),
            torch.where(in_pot, ranks.float(), self.ranks).amin(dim=1, keepdim=True),
            rivals.gather(1, free + numbers[:_AHEAD]),
        ]
        if self.has_prisoners:  # the cards that come up next, and the action that takes none
            references += [piles[:, 0, :1], rivals[:, :1], torch.zeros_like(rivals[:, :1])]
        logits, values = self.heads(hidden, torch.cat(references, dim=1))
        return logits, values


class Conv(_OverPlaces):
    """A convolution along the piles, wide enough to see a whole war. The dense layers get its mean
    over all places, and its outputs at the places that I fill next."""

    def __init__(self, seen: Layout, layers: Sequence[int]) -> None:
        super().__init__(seen, layers, _CHANNELS * (1 + _AHEAD))
        self.reach = seen.rules.face_down + 1
        self.convolution = nn.Conv1d(self.inputs, _CHANNELS, 2 * self.reach + 1)

    def pool(self, places: Tensor, free: Tensor, others: Tensor) -> Tensor:
        padded = nn.functional.pad(places, (self.reach, self.reach + _AHEAD))
        filtered = self.convolution(padded).relu()
        ahead = free[:, :, None] + torch.arange(_AHEAD, device=free.device).expand(_CHANNELS, -1)
        return torch.cat([filtered.mean(dim=2), filtered.gather(2, ahead).flatten(1)], dim=1)


class Attention(_OverPlaces):
    """Each place is a token. Queries made from the other fields attend to them (Vaswani et al.,
    2017), with a learnt bias for each distance from my next free place (Raffel et al., 2020)."""

    def __init__(self, seen: Layout, layers: Sequence[int]) -> None:
        super().__init__(seen, layers, _CHANNELS * _QUERIES)
        self.tokens = nn.Linear(self.inputs, _CHANNELS)
        self.queries = nn.Linear(self.others, _CHANNELS * _QUERIES)
        # Each query starts out looking at one place near the free one, but the last at all alike.
        bias = torch.zeros(_QUERIES, 2 * self.deck + _QUERIES)
        bias[:-1, max(self.deck - 2, 0) :].fill_diagonal_(6.0)
        self.bias = nn.Parameter(bias)

    def pool(self, places: Tensor, free: Tensor, others: Tensor) -> Tensor:
        tokens = self.tokens(places.transpose(1, 2)).relu()
        queries = self.queries(others).reshape(-1, _QUERIES, _CHANNELS) * _CHANNELS**-0.5
        numbers = torch.arange(self.deck + 1, device=free.device)
        biases = self.bias[:, self.deck + numbers[:-1] - numbers[:, None]].transpose(0, 1)
        bias = nn.functional.embedding(free[:, 0], biases.flatten(1)).reshape(
            len(free), -1, self.deck
        )
        weights = (queries @ tokens.transpose(1, 2) + bias).softmax(dim=2)
        return (weights @ tokens).flatten(1)


class Forecast(ActorCritic):
    """For two players. Dense layers read the view's forecast and, in place of the piles, two counts
    for each rank: my known cards now, and after the battles in which both cards are known.

    Those counts are a feature for learning and no rule: they follow a war, but not a second tie.
    """

    def __init__(self, seen: Layout, layers: Sequence[int]) -> None:
        super().__init__()
        self.spans, rules = _spans(seen), seen.rules
        if "rival" not in self.spans:
            raise ValueError("it reads the forecast, so it needs view=counting and winnings=bottom")
        if rules.players != 2 or rules.prisoners:
            raise ValueError("it lines up two piles, so it needs players=2 and no prisoners")
        self.ranks, self.deck, self.share = rules.top_rank, rules.deck_size, 1 / max(rules.copies)
        self.face_down, meets, piles = rules.face_down, self.spans["meets"], self.spans["piles"]
        # `meets` says what `rival` does, in many more numbers.
        self.kept = slice(meets.start), slice(meets.stop, piles.start), slice(piles.stop, seen.size)
        self.size = sum(len(range(seen.size)[span]) for span in self.kept) + 2 * self.ranks
        self.hidden = _dense(self.size, layers)
        strengths = torch.tensor(encode_rules(rules, 0)["strength"][0, : seen.actions].tolist())
        self.heads = _RankHeads(layers[-1], 2 + _AHEAD, strengths)

    def _face_down_after(self, places: Tensor) -> Tensor:
        """Gives each place's number to those that would lie face down in a war that it starts."""
        padded = nn.functional.pad(places, (self.face_down, 0))
        shifted = [padded[:, at : at + places.shape[1]] for at in range(self.face_down)]
        return functools.reduce(torch.add, shifted or [torch.zeros_like(places)])

    def features(self, observations: Tensor) -> Tensor:
        piles, shared = observations[:, self.spans["piles"]], self.deck // 2
        mine = (piles[:, : self.deck] * self.ranks).round()
        rival = (piles[:, self.deck : self.deck + shared] * self.ranks).round()
        own = mine[:, :shared].contiguous()  # no later place has a card in both piles
        known = (own * rival).clamp(max=1)
        order = (own - rival).clamp(-1, 1) * known
        ties = known - order.abs()
        wars = ties * (1 - self._face_down_after(ties)).relu()
        verdicts = wars * nn.functional.pad(order, (0, self.face_down + 1))[:, -shared:]
        wins = (
            order * (1 - self._face_down_after(wars)) + verdicts + self._face_down_after(verdicts)
        )

        ranks, each = mine.long(), mine.new_full((1, 1), 2 * self.share)
        now = mine.new_full((len(mine), self.ranks + 1), -1.0)
        now = now.scatter_add(1, ranks, each.expand_as(mine))
        later = now.scatter_add(1, ranks[:, :shared], (wins - known) * self.share)
        later = later.scatter_add(1, rival.long(), (wins + known) * self.share)

        pot, ahead = (observations[:, self.spans[name]] for name in ("pot_range", "rival"))
        # `rival` also shows halves, which must round the same way in torch and in ONNX.
        references = (torch.cat([pot, ahead[:, :_AHEAD]], dim=1) * self.ranks + 0.25).floor()
        kept = [observations[:, span] for span in self.kept]
        return torch.cat([*kept, now[:, 1:], later[:, 1:], references], dim=1)

    def evaluate(self, features: Tensor, recur: Any = None) -> tuple[Tensor, Tensor]:
        logits, values = self.heads(self.hidden(features[:, : self.size]), features[:, self.size :])
        return logits, values


class _Users(ActorCritic):
    """A user's module, from observations to logits and values."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def _step(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        logits, values, state = self.module(observations, state)
        return torch.cat([logits, values.reshape(-1, 1)], dim=1), state

    def evaluate(self, features: Tensor, recur: Any = None) -> tuple[Tensor, Tensor]:
        features = features.clone()  # the module may change its input in place
        if hasattr(self.module, "initial_state"):
            outputs = recur(self._step, features)
            return outputs[:, :-1].T, outputs[:, -1]
        logits, values = self.module(features)
        return logits.T, values.reshape(len(features))

    def actor(self) -> nn.Module:
        return self.module


class _Forgetful(ActorCritic):
    """A recurrent network that starts every decision from its initial state."""

    def __init__(self, network: ActorCritic) -> None:
        super().__init__()
        self.network, self.floats_per_row = network, network.floats_per_row

    def features(self, observations: Tensor) -> Tensor:
        return self.network.features(observations)

    def evaluate(self, features: Tensor, recur: Any = None) -> tuple[Tensor, Tensor]:
        actor: Any = self.network.actor()
        first = actor.initial_state(len(features)).detach().to(features.device)
        return self.network.evaluate(features, lambda cell, inputs: cell(inputs, first)[0])


NETWORKS: dict[str, Callable[[Layout, Sequence[int]], ActorCritic]] = {
    "mlp": MLP,
    "conv": Conv,
    "attention": Attention,
    "gru": GRU,
    "rank_rnn": RankRNN,
    "forecast": Forecast,
}


def make_network(
    name: str, seen: Layout, layers: Sequence[int], forget: bool = False
) -> ActorCritic:
    """One of `NETWORKS`, or a user's own as "module:name". Raises if it does not fit `seen`."""
    if forget:
        if not hasattr((network := make_network(name, seen, layers)).actor(), "initial_state"):
            raise ValueError(f"the network {name} keeps no state, so forget has nothing to wipe")
        return _Forgetful(network)
    if ":" not in name:
        try:
            make = NETWORKS[checks.one_of("network", name, NETWORKS)]
        except ValueError as error:
            raise ValueError(f"{error} Your own is given as module:name.") from None
        try:
            return make(seen, layers)
        except ValueError as error:
            raise ValueError(f"the network {name} does not fit: {error}") from None
    try:
        module = import_users(name.replace(".py:", ":"))(seen, layers)
        _try_users(module, seen)
    except Exception as error:  # a user's code can raise anything
        cause = str(error).partition("\n")[0]
        raise ValueError(
            f"cannot train the network {name}: {type(error).__name__}: {cause}; "
            f"it is made as {name.partition(':')[2]}(layout, layers)"
        ) from error
    USERS_MODULES.add(name.replace(".py:", ":").partition(":")[0])
    return _Users(module)


def _try_users(module: Any, seen: Layout, rows: int = 3) -> None:
    is_module = isinstance(module, nn.Module)
    if not is_module or not any(w.requires_grad for w in module.parameters()):
        raise ValueError("it must make a torch.nn.Module that has weights")
    states = [module.initial_state(rows)] if hasattr(module, "initial_state") else []
    if not all(torch.is_tensor(own) and own.ndim == 2 and len(own) == rows for own in states):
        raise ValueError("initial_state(rows) must give one tensor of shape (rows, any)")
    wanted = [(rows, seen.actions), (rows,), *(tuple(own.shape) for own in states)]
    module = copy.deepcopy(module)  # so that the trial leaves no gradient and no statistics
    answer = module(torch.zeros(rows, seen.size), *states)
    found = [tuple(own.shape) for own in (answer if isinstance(answer, tuple | list) else [answer])]
    if found not in (wanted, [wanted[0], (rows, 1), *wanted[2:]]):
        parts = "logits, values and the next state" if states else "logits and values"
        raise ValueError(f"for {rows} rows it must return {parts} of shapes {wanted}, not {found}")
    if states:  # a second step, so that the gradient passes through the state too
        answer = module(torch.zeros(rows, seen.size), answer[2])
    try:
        (answer[0].sum() + answer[1].sum()).backward()
    except RuntimeError as error:
        raise ValueError(f"its backward pass fails: {error}") from error
