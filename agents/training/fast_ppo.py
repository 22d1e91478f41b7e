"""PPO (Schulman et al., 2017) with action masks, straight on a `Batch`.

In self-play one network learns in every seat. A seat's trajectory is its own decisions, and each
one's reward is all that the seat is paid until its next. With `magnet`, the loss has the KL term of
magnetic mirror descent (Sokota et al., 2023), whose other proximal term is PPO's clipping.
"""

import copy
import functools
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from war_env.agents.training import imitation
from war_env.agents.training.actor_critics import ActorCritic, Cell, make_network
from war_env.agents.training.config import Segment, Training
from war_env.agents.training.learner import Learner, Log
from war_env.engine.state import Array
from war_env.envs.batch import Batch
from war_env.observation import layout
from war_env.policy.agent import Agent
from war_env.ruleset import Rules
from war_env.support import checks
from war_env.support.memory import require_memory

_ILLEGAL = np.float32(-1e9)  # added to a logit
_NOBODY = -1  # the seat of a step that holds no decision


class Advantages(NamedTuple):
    """A decision is *complete* once its seat has decided again, or its game has ended."""

    advantages: Array  # (steps, games); 0 where it is not complete
    complete: Array  # (steps, games)
    waiting: Array  # (seats, games): the step of the decision that is not complete, or -1
    earned: Array  # (seats, games): the rewards that have followed that one so far


def estimate_advantages(
    values: Array, seats: Array, rewards: Array, ended: Array, gamma: float, gae_lambda: float
) -> Advantages:
    """Generalized advantage estimation (Schulman et al., 2016), for each seat between its own
    turns. `rewards` has the shape (steps, seats, games), and the others (steps, games)."""
    advantages, complete = np.zeros_like(values), np.zeros(values.shape, bool)
    returns, earned = np.zeros((2, *rewards.shape[1:]), np.float32)
    waiting, has_next = np.full(returns.shape, -1), np.zeros(returns.shape, bool)
    for step in reversed(range(len(values))):
        acts = seats[step] == np.arange(len(returns))[:, None]
        has_next |= ended[step]
        returns = returns * ~ended[step] + rewards[step]
        complete[step] = (acts & has_next).any(axis=0)
        advantages[step] = ((returns * acts).sum(axis=0) - values[step]) * complete[step]
        if (waits := acts & ~has_next).any():
            waiting[waits], earned[waits] = step, returns[waits]
        returns = np.where(acts, gamma * (values[step] + gae_lambda * advantages[step]), returns)
        has_next |= acts
    return Advantages(advantages, complete, waiting, earned)


class Memory:
    """A recurrent network's `states`, of shape (seats, games, size). Each starts as `first`."""

    def __init__(self, first: Tensor, states: Tensor) -> None:
        self.first, self.states = first, states

    def step(self, seats: Array, cell: Cell, inputs: Tensor) -> Tensor:
        """Run the cell on the state of each game's deciding seat, which is kept as `read`."""
        acts = seats == np.arange(len(self.states))[:, None]
        if acts.all():  # as with one learner; large states are slow to mask
            self.read = self.states.squeeze(0)
            outputs, state = cell(inputs, self.read)
            self.states = state[None]
            return outputs
        mask = torch.from_numpy(acts[:, :, None]).to(inputs.device)
        self.read = (self.states * mask).sum(0)
        outputs, state = cell(inputs, self.read)
        self.states = torch.where(mask, state, self.states)
        return outputs

    def forget(self, ended: Array) -> None:
        if ended.any():
            games = torch.from_numpy(np.flatnonzero(ended)).to(self.first.device)
            self.states = self.states.clone()  # since the backward pass needs the old ones
            self.states[:, games] = self.first

    def unroll(self, seats: Array, ended: Array, cell: Cell, inputs: Tensor) -> Tensor:
        """The same for many steps, whose inputs lie one after the other."""
        outputs = []
        for step, own in enumerate(inputs.split(seats.shape[1])):
            outputs.append(self.step(seats[step], cell, own))
            self.forget(ended[step])
        return torch.cat(outputs)


class Rollout:
    """The latest decisions of a batch of games. Its tensors have a row for each step and game.

    A seat's last decision cannot be judged until that seat decides again. So it moves to the front
    of the next rollout, whose first steps, one for each seat, are kept for those.
    """

    steps: int  # that it holds, with those at the front
    estimates: Advantages
    # What the losses need of them: the values' targets, normalised advantages, and a mask.
    returns: Tensor
    advantages: Tensor
    complete: Tensor

    def __init__(self, batch: Batch, network: ActorCritic, training: Training, seed: int) -> None:
        self.batch, self.network, self.training = batch, network, training
        self.rng, self.device = np.random.default_rng(seed), next(network.parameters()).device
        self.learners = batch.rules.players if training.self_play else 1
        self.games = games = batch.size
        self.now, self.decisions = batch.reset(seed), 0

        steps = self.learners + training.n_steps
        self.seats, self.ended = np.full((steps, games), _NOBODY), np.zeros((steps, games), bool)
        self.values = np.zeros((steps, games), np.float32)
        self.rewards = np.zeros((steps, self.learners, games), np.float32)

        def zeros(*shape: int) -> Tensor:
            return torch.zeros(shape, device=self.device)

        rows, actions = steps * games, batch.games.layout.actions
        self.features = zeros(rows, network.features(self._tensor(self.now[0])).shape[1])
        self.barred = zeros(actions, rows)  # 0 for the legal actions, else `_ILLEGAL`
        self.gains = zeros(actions, rows)  # a teacher's
        self.actions, self.log_probs = zeros(rows).long(), zeros(rows)
        self.memory, self.states = None, zeros(rows, 0)
        if initial_state := getattr(network.actor(), "initial_state", None):
            first = initial_state(1).detach().to(self.device)
            self.memory = Memory(first, first.expand(self.learners, games, -1))
            self.states = first.repeat(rows, 1)

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    @torch.no_grad()
    def collect(self, steps: int, teacher: Agent | None) -> None:
        """Play so many steps, and work out the advantages."""
        if self.decisions:
            self._carry_over()
        self.steps, self.decisions = self.learners + steps, steps * self.games
        games = np.arange(self.games)
        uniform = self._tensor(1 - self.rng.random((self.steps, self.games), np.float32))
        for step in range(self.learners, self.steps):
            rows = slice(step * self.games, (step + 1) * self.games)
            observations, masks, seats = self.now
            self.seats[step] = seats if self.training.self_play else 0
            self.features[rows] = features = self.network.features(self._tensor(observations))
            self.barred[:, rows] = barred = self._tensor((masks.T.copy() == 0) * _ILLEGAL)
            if teacher:
                gains = imitation.gains_of(self.batch.games, teacher, masks)
                self.gains[:, rows] = self._tensor(gains.T.astype(np.float32))

            recur = self.memory and functools.partial(self.memory.step, self.seats[step])
            logits, values = self.network.evaluate(features, recur)
            chances = (barred + logits).softmax(0)
            totals = chances.cumsum(0)
            # The action is the number of totals below a uniform draw.
            actions = (uniform[step] * totals[-1] - totals).sign().relu().sum(0)
            self.actions[rows] = actions = actions.nan_to_num().long()
            self.log_probs[rows] = chances.gather(0, actions[None])[0].log()
            self.values[step] = values.numpy(force=True)

            own = slice(None) if self.training.self_play else (seats.copy(), games)
            result = self.batch.step(actions.numpy(force=True))
            self.now, self.rewards[step] = result[:3], result.rewards.T[own]
            # A cut game pays 0, so it ends here like any other.
            self.ended[step] = result.terminated | result.truncated
            if self.memory:
                self.states[rows] = self.memory.read
                self.memory.forget(self.ended[step])

        self.entropy = torch.special.entr(chances).sum(0).mean().item()  # at the last step
        if teacher:  # so that the stakes of a decision are 1 on average
            self.gains /= self.gains[:, : rows.stop].sum() / rows.stop + 1e-8
        self._estimate()

    def _estimate(self) -> None:
        parts = self.values, self.seats, self.rewards, self.ended
        values, seats, rewards, ended = (part[: self.steps] for part in parts)
        gamma, gae_lambda = self.training.gamma, self.training.gae_lambda
        self.estimates = estimate_advantages(values, seats, rewards, ended, gamma, gae_lambda)
        advantages, complete = (part.ravel() for part in self.estimates[:2])
        self.returns = self._tensor(advantages + values.ravel())
        self.complete = self._tensor(complete.astype(np.float32))
        count = max(int(np.count_nonzero(complete)), 1)
        centred = (self._tensor(advantages) - float(advantages.sum() / count)) * self.complete
        self.advantages = centred / (centred.norm() / math.sqrt(count) + 1e-8)

    def minibatches(self) -> Iterator[tuple[Any, Callable[[], Any]]]:
        """The rows of each, and a function that makes a recurrent network's `recur` for them."""
        count = math.ceil(self.steps * self.games / self.training.batch_size)
        count = min(count, self.games) if self.memory else count
        for part in self.rng.permutation(count):
            if not self.memory:  # rows in a line are of different games, so nothing is shuffled
                rows = self.steps * self.games
                yield slice(part * rows // count, (part + 1) * rows // count), lambda: None
                continue
            games = np.arange(part * self.games // count, (part + 1) * self.games // count)
            index = self._tensor(np.arange(self.steps)[:, None] * self.games + games)
            yield index.flatten(), functools.partial(self._replay, games, index[: self.learners])

    def _replay(self, games: Array, front: Tensor) -> Any:
        assert self.memory
        memory = Memory(self.memory.first, self.states[front])
        played = slice(self.steps), games
        return functools.partial(memory.unroll, self.seats[played], self.ended[played])

    def _carry_over(self) -> None:
        """Move the decisions that are not complete to the front."""
        waiting, seats = self.estimates.waiting, np.arange(self.learners)
        rows = (waiting.clip(min=0) * self.games + np.arange(self.games)).ravel()
        index, front = self._tensor(rows), slice(len(rows))
        for part in (self.features, self.barred.T, self.actions, self.log_probs, self.states):
            part[front] = part.index_select(0, index)
        self.values.ravel()[front] = self.values.ravel()[rows]
        self.seats[seats] = np.where(waiting < 0, _NOBODY, seats[:, None])
        self.rewards[seats, seats] = self.estimates.earned
        if self.memory:
            self.states[front][self._tensor(waiting.ravel() < 0)] = self.memory.first


class FastPPO(Learner):
    """Collects a rollout, takes `n_epochs` passes of Adam over it, and repeats."""

    def __init__(self, rule_sets: list[Rules], training: Training, seed: int) -> None:
        super().__init__(rule_sets, training, seed)
        device = _device(training.device)
        seen = layout(rule_sets[0], training.view, training.history)
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(seed)
            network = make_network(training.network, seen, training.layers, training.forget)
        self.network = network.to(device)
        rows = max(min(training.batch_size, training.n_envs * training.n_steps), training.n_envs)
        needed = 4 * rows * self.network.floats_per_row
        require_memory("this training", needed, "lower batch_size or n_envs")
        self.model = torch.nn.ModuleDict({"network": self.network})
        self.magnet = None  # which stands for the uniform policy
        if training.magnet_rate:
            self.model["magnet"] = self.magnet = copy.deepcopy(self.network).requires_grad_(False)
        self.actor = self.network.actor()
        self.batches: list[Batch] = []
        self.optimizer = torch.optim.Adam(self.network.parameters(), fused=True)
        # Where orders are secret, a rival can read any agent that does not mix them.
        self.temperature = float(rule_sets[0].secret_order)

    def begin_segment(self, segment: Segment, opponent: Agent) -> None:
        """With a second core there are two rollouts, played by a copy of the network: one is
        collected while the network learns from the other, so its policy is one update old."""
        training, overlaps = self.training, self.training.threads > 1
        torch.manual_seed(segment.seed)  # for a user's network that has dropout
        torch.set_num_threads(max(training.threads // 2, 1))
        self.player = copy.deepcopy(self.network) if overlaps else self.network
        options = training.model_dump(include={"view", "history", "reward"})
        options |= {"opponent": None if training.self_play else opponent, "copy": False}
        # The batches stay, since a reset tells a recurrent opponent to forget the old games.
        self.batches = self.batches or [
            Batch(self.rule_sets, training.n_envs, **options) for _ in range(1 + overlaps)
        ]
        self.rollouts = [
            Rollout(batch, self.player, training, segment.seed + index)
            for index, batch in enumerate(self.batches)
        ]

    def reinforce(self, segment: Segment, log: Log) -> None:
        training = self.training
        final = training.ent_coef if training.final_ent_coef is None else training.final_ent_coef
        for taken, rollout in self._collected(segment, None):
            remaining = segment.remaining(taken)
            entropy = final + (training.ent_coef - final) * remaining
            weights = {"policy_loss": 1.0, "entropy": -entropy, "magnet_kl": training.magnet}
            numbers = self._update(rollout, training.learning_rate * remaining, weights)
            log(segment.start + taken + rollout.decisions, numbers)

    def imitate(self, segment: Segment, teacher: Agent, log: Log) -> None:
        for taken, rollout in self._collected(segment, teacher):
            rate = self.training.learning_rate * segment.remaining(taken)
            numbers = self._update(rollout, rate, {"imitation_loss": 1.0})
            log(segment.start + taken + rollout.decisions, numbers)

    def _collected(self, segment: Segment, teacher: Agent | None) -> Iterator[tuple[int, Rollout]]:
        """Yield each rollout of the segment, with the number of decisions that came before it."""
        games, steps = self.training.n_envs, self.training.n_steps
        starts = range(0, segment.decisions, games * steps)

        def collect(taken: int) -> tuple[int, Rollout]:
            rollout = self.rollouts[starts.index(taken) % len(self.rollouts)]
            rollout.collect(min(steps, (segment.decisions - taken) // games), teacher)
            return taken, rollout

        if self.player is self.network:
            yield from map(collect, starts)
            return
        with ThreadPoolExecutor(1) as collector:
            ready = collect(0)
            for taken in starts[1:]:
                self.player.load_state_dict(self.network.state_dict())
                upcoming = collector.submit(collect, taken)
                yield ready
                ready = upcoming.result()
        yield ready

    def _update(self, rollout: Rollout, rate: float, weights: dict[str, float]) -> dict[str, float]:
        """Descend on the value loss and these weighted terms; returns those of the last step."""
        weights = weights | {"value_loss": self.training.vf_coef}
        weights = {name: weight for name, weight in weights.items() if weight}
        self.optimizer.param_groups[0]["lr"] = rate
        for _ in range(self.training.n_epochs):
            for rows, recur in rollout.minibatches():
                terms = self._loss_terms(rollout, rows, recur, weights)
                loss: Any = sum(weights[name] * term for name, term in terms.items())
                self.optimizer.zero_grad()
                loss.backward()
                self.optimizer.step()
        if self.magnet:
            for magnet, own in zip(
                self.magnet.parameters(), self.network.parameters(), strict=True
            ):
                magnet.lerp_(own.detach(), self.training.magnet_rate)
        numbers = {name: term.item() for name, term in terms.items()}
        if wrong := [name for name, number in numbers.items() if not math.isfinite(number)]:
            raise FloatingPointError(f"{' and '.join(wrong)} stopped being finite")
        return {
            f"train/{name}": own for name, own in (numbers | {"entropy": rollout.entropy}).items()
        }

    def _loss_terms(
        self, rollout: Rollout, rows: Any, recur: Callable[[], Any], wanted: dict[str, float]
    ) -> dict[str, Tensor]:
        features, barred = rollout.features[rows], rollout.barred[:, rows]
        logits, values = self.network.evaluate(features, recur())
        logits, complete = barred + logits, rollout.complete[rows]
        log_probs = logits.log_softmax(0)
        terms = {}
        if "policy_loss" in wanted:
            taken = log_probs.gather(0, rollout.actions[None, rows])[0]
            ratio, clip = (taken - rollout.log_probs[rows]).exp(), self.training.clip_range
            advantages = rollout.advantages[rows]
            clipped = ratio.clamp(1 - clip, 1 + clip) * advantages
            terms["policy_loss"] = -torch.min(ratio * advantages, clipped)
        if "imitation_loss" in wanted:  # cross-entropy, weighted by what is at stake
            terms["imitation_loss"] = -(rollout.gains[:, rows] * log_probs).sum(0)
        if "value_loss" in wanted:
            terms["value_loss"] = (values - rollout.returns[rows]).square() * complete
        if wanted.keys() & {"entropy", "magnet_kl"}:
            chances = logits.softmax(0)  # `exp` is slow on the logits of illegal actions
        if "entropy" in wanted:
            terms["entropy"] = -(chances * log_probs).sum(0) * complete
        if "magnet_kl" in wanted:
            magnet_logits = self.magnet.evaluate(features, recur())[0] if self.magnet else 0
            gap = log_probs - (barred + magnet_logits).log_softmax(0)
            terms["magnet_kl"] = (chances * gap).sum(0) * complete
        return {name: term.mean() for name, term in terms.items()}


def _device(name: str) -> torch.device:
    there = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if ("cuda:0" if name == "cuda" else name) not in there:
        raise ValueError(f"there is no device {checks.shown(name)}; torch finds {', '.join(there)}")
    return torch.device(name)
