"""kind = "league": policy-space response oracles (Lanctot et al., 2017).

Each round adds a response to the Nash mixture of the members so far. The last is the result.
"""

import contextlib
import dataclasses
import functools
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from war_env import ruleset
from war_env.agents.inputs import files_of_agent
from war_env.agents.recipes.writing import has_recipe, save
from war_env.agents.solver.beliefs import MAX_SUPPORT
from war_env.agents.solver.response import (
    Opposition,
    check_analysable,
    payoff_of,
    reply_to,
    require_room,
)
from war_env.agents.solver.space import Space, covered, fresh_deal, without_early_cut
from war_env.agents.solver.tree.response import exploitability_if_quick
from war_env.agents.training.config import TRAINERS, Training
from war_env.engine.state import Array
from war_env.experiments.evaluation.measures.match_up import match_ups_from_sums
from war_env.experiments.evaluation.measures.matches import Matches, round_robin
from war_env.experiments.evaluation.measures.population import payoff_matrix
from war_env.experiments.evaluation.stats import equilibria
from war_env.experiments.evaluation.stats.intervals import Estimate
from war_env.experiments.evaluation.stats.sums import Sums
from war_env.experiments.runs.config.agent_resolver import AgentResolver
from war_env.experiments.runs.config.sweeps import Point
from war_env.experiments.runs.kinds.evaluators import HeldOutMatches
from war_env.experiments.runs.kinds.job import Job, Row, Stored, TableSpec, row
from war_env.experiments.runs.kinds.registry import AUTO, DEFAULT_TRAINER, EXACT, LeagueConfig
from war_env.experiments.runs.kinds.tournament import MATCH_UPS
from war_env.experiments.runs.kinds.trainers import UnknownSettingError, blamed_on, make_trainer
from war_env.policy.agent import Agent
from war_env.policy.composite import Mixture, members_of
from war_env.policy.names import load, load_seats
from war_env.ruleset import Rules
from war_env.support import checks, files

_DECIMALS = 9  # of a weight; the rest may differ between versions of scipy

_QUICK_NODES = 1 << 22  # an exact round takes minutes at most; 10 cards, or 12 of three ranks
_MAX_STEPS = 10**11  # of all rounds, which is about a month of one core
_SET_BY_A_LEAGUE = {"opponent", "opponents", "eval_opponent"}

LEAGUE = "league"  # what the results call the last mixture
_MEMBER = "member"  # the folder of a round's response, in that of its shard
_BOUNDS = ["exploitability", "exploitability_at_most"]


@dataclasses.dataclass(frozen=True)
class Standings:
    names: list[str]
    members: list[Agent]
    payoffs: Array

    @functools.cached_property
    def weights(self) -> Array:
        return equilibria.nash_mixture(self.payoffs).round(_DECIMALS)

    def mixture(self) -> Mixture:
        weighted = zip(self.members, self.weights.tolist(), strict=True)
        return Mixture([(member, weight) for member, weight in weighted if weight])

    def in_words(self) -> str:
        weighted = zip(self.names, self.weights.tolist(), strict=True)
        return ", ".join(name if w == 1 else f"{name} ({w:.1%})" for name, w in weighted if w)

    def gain(self, payoffs: Sequence[Any]) -> float | Estimate:
        """Return the payoff against the mixture, given the payoffs against each member.

        Estimates share their deals, so the ends of their intervals are averaged too.
        """
        mean = self.weights @ np.array(payoffs)
        return Estimate(*mean.tolist()) if mean.ndim else float(mean)

    def joined_by(self, name: str, member: Agent, payoffs: Sequence[Any]) -> "Standings":
        table = np.pad(self.payoffs, (0, 1))
        table[-1, :-1] = np.reshape(payoffs, (len(payoffs), -1))[:, 0]
        table[:, -1] = 0.0 - table[-1]
        return Standings([*self.names, name], [*self.members, member], table)

    def rows(self) -> Iterator[Row]:
        ranks = equilibria.alpha_rank(self.payoffs).round(_DECIMALS)
        for measure, weights in (("nash", self.weights), ("alpha_rank", ranks)):
            for name, weight in zip(self.names, weights.tolist(), strict=True):
                yield row(measure, weight, None, name)


class Responder(Protocol):
    trains: bool

    def describe(self) -> str: ...

    def measure(self, mixture: Agent) -> Stored:
        """What is known of its exploitability before any response."""

    def respond(self, mixture: Agent, seed: int, folder: Path) -> Agent: ...

    def payoffs(self, response: Agent, members: Sequence[Agent], threads: int) -> Stored:
        """The "payoffs" against each: exact numbers, or else an `Estimate` and the games "cut"."""


def make_responder(point: Point, members: list[Agent], resolver: AgentResolver) -> Responder:
    """Choose how to respond, alike on every machine, and raise if that would be refused."""
    rules, config = point.rules, point.config
    assert isinstance(config, LeagueConfig)
    is_quickly_exact = config.trainer == AUTO and not config.training and is_quick(rules, members)
    if config.trainer != EXACT and not is_quickly_exact:
        return TrainedResponder(rules, config, members, resolver)
    try:
        solved = rules if point.begun_before_format_3 else without_early_cut(rules)
        return ExactResponder(solved, config, members)
    except ValueError as error:
        cause = error.cause if isinstance(error, checks.TooLargeError) else error
        raise ValueError(f'{cause}; for trained responses, set trainer = "ppo"') from None


def is_quick(rules: Rules, members: list[Agent]) -> bool:
    """Whether the solver answers them within minutes."""
    with contextlib.suppress(ValueError):
        for member, _ in (each for agent in members for each in members_of(agent)):
            check_analysable(member)
        return Space(covered(rules), fresh_deal(rules)).size <= _QUICK_NODES
    return False


class ExactResponder:
    trains = False

    def __init__(self, rules: Rules, config: LeagueConfig, members: list[Agent]) -> None:
        if config.training:
            raise ValueError("an exact response has no use for [training]")
        self.space = Space(covered(rules), fresh_deal(rules))
        require_room(self.space, members=2)
        plain = [member for agent in members for member, _ in members_of(agent)]
        for member in plain:
            check_analysable(member)
        if len(plain) + config.rounds > MAX_SUPPORT:
            raise ValueError(
                f"{len(plain)} agents and {config.rounds} rounds are past the limit of "
                f"{MAX_SUPPORT} members of an exact league"
            )

    def describe(self) -> str:
        return "an exact response"

    def measure(self, mixture: Agent) -> Stored:
        value, is_exact = Opposition(self.space, mixture).exploitability()
        return {"exploitability" if is_exact else "exploitability_at_most": value}

    def respond(self, mixture: Agent, seed: int, folder: Path) -> Agent:
        return reply_to(self.space, mixture)

    def payoffs(self, response: Agent, members: Sequence[Agent], threads: int) -> Stored:
        return {"payoffs": [round(payoff_of(self.space, response, each), 9) for each in members]}


class TrainedResponder:
    trains = True

    def __init__(
        self, rules: Rules, config: LeagueConfig, members: list[Agent], resolver: AgentResolver
    ) -> None:
        self.rules, self.config, settings = rules, config, config.training
        self.name = DEFAULT_TRAINER if config.trainer == AUTO else config.trainer
        if isinstance(settings, Training):
            if (steps := config.rounds * (settings.steps + settings.imitate)) > _MAX_STEPS:
                raise ValueError(
                    f"its {config.rounds} rounds would train for {steps:,} steps, one after "
                    f"another, past the limit of {_MAX_STEPS:,}; lower rounds or training.steps"
                )
            settings = settings.chosen()
        if any(checks.plain_name(key) == "self_play" and own for key, own in settings.items()):
            raise ValueError("training.self_play cannot be set, as a round responds to the mixture")
        for key in _SET_BY_A_LEAGUE & {*map(checks.plain_name, settings)}:
            raise ValueError(f"training.{key} cannot be set, as each round's is the Nash mixture")
        typed = zip(members, config.agents, strict=True)
        # A folder holds no code, so a member that is code has to be named beside it.
        self.codes = [(agent, resolver.locate(n)) for agent, n in typed if not has_recipe(agent)]
        try:
            stand_in = {} if self.name in TRAINERS else {"opponent": "random"}
            self.trainer = make_trainer(self.name, rules, settings | stand_in, resolver)
        except UnknownSettingError as error:
            if error.key != "opponent":
                raise
            raise ValueError(
                f"the trainer {self.name} needs a parameter `opponent`, or `settings`, "
                "to be told whom to train against"
            ) from None

    def describe(self) -> str:
        return f"{self.trainer.describe()}, then {self.config.games:,} games against each member"

    def measure(self, mixture: Agent) -> Stored:
        return exploitability_if_quick(self.rules, mixture)

    def respond(self, mixture: Agent, seed: int, folder: Path) -> Agent:
        """The trainer gets the mixture as a name, which any process of its own can load."""
        (opponent := folder.resolve() / "opponent").mkdir(parents=True, exist_ok=True)
        code, name = self.codes[0] if self.codes else (None, "")
        given = f"{opponent}:opponent={name}" if save(mixture, opponent, code) else str(opponent)
        agent, _ = self.trainer.against(given).train(seed, folder / "training", lambda *point: None)
        with blamed_on(f"the trainer {self.name}"):
            if not has_recipe(agent):
                raise ValueError(
                    f"it gave {agent.name}, which is code, and a league stores its members; "
                    "return the folder that war_env.agents.export(model, folder, rules) writes"
                )
            return load_seats(agent, 1, self.rules)[0]

    def payoffs(self, response: Agent, members: Sequence[Agent], threads: int) -> Stored:
        pairs = [(0, 1 + place) for place in range(len(members))]
        games, seed = self.config.games, self.config.seed
        matches = Matches(self.rules, [response, *members], pairs, games, seed, "validation")
        sums, places = matches.play_all(threads), range(len(members))
        cut = [sums.count(place, "cut") for place in places]
        return {"payoffs": list(map(sums.payoff, places)), "cut": cut}


@dataclasses.dataclass(frozen=True)
class _Setup:
    """What all rounds share."""

    config: LeagueConfig
    responder: Responder
    held_out_matches: HeldOutMatches
    code: Agent | None  # the member that a folder cannot hold


class League(Job):
    """The first members meet each other."""

    tables = (
        TableSpec("The league", "", ["result", *_BOUNDS]),
        MATCH_UPS,
        TableSpec("Rounds", "", ["mixture", *_BOUNDS, "response_payoff"]),
        TableSpec("Members", "", ["nash", "alpha_rank"]),
    )

    def __init__(self, point: Point, resolver: AgentResolver) -> None:
        rules, config = point.rules, point.config
        assert isinstance(config, LeagueConfig)
        if rules.players != 2:
            raise ValueError(f"it takes two players, not {rules.players}")
        if not rules.has_decisions:
            raise ValueError(
                f"{ruleset.describe(rules)} has no decisions, so nothing to respond to"
            )
        members = load_seats(resolver.load(config.agents), len(config.agents), rules)
        codes = list(dict.fromkeys(member for member in members if not has_recipe(member)))
        if len(codes) > 1 or any(isinstance(code, Mixture) for code in codes):
            raise ValueError(
                "its result is a folder, which holds no code and can leave a gap for one plain "
                f"agent, not for {' and '.join(code.name for code in codes)}; "
                "store networks with war_env.agents.export"
            )
        responder = make_responder(point, members, resolver)
        self.setup = _Setup(
            config, responder, HeldOutMatches(point, resolver), next(iter(codes), None)
        )
        pairs = round_robin(len(members), 2)
        self.matches = Matches(rules, members, pairs, config.games, config.seed, "validation")
        self.shards_to_come = config.rounds + 1

    def shards(self) -> range:
        return self.matches.shards() if self.matches.pairs else range(1)

    def describe(self) -> str:
        return f"up to {self.setup.config.rounds} rounds of {self.setup.responder.describe()}"

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        return self.matches.play(shard, threads).to_json() if self.matches.pairs else {}

    def _standings(self, results: Iterable[Stored]) -> tuple[Standings, list[Row]]:
        payoffs, met = np.zeros((1, 1)), []
        if self.matches.pairs:
            sums = functools.reduce(Sums.add, map(Sums.from_json, results))
            payoffs = payoff_matrix(met := match_ups_from_sums(self.matches, sums))
        rows = [row("member_payoff", m.payoff, m.games, m.agent, m.against) for m in met]
        rows += [row("member_cut", m.cut, m.games, m.agent, m.against) for m in met]
        return Standings(self.matches.names, self.matches.agents, payoffs), rows

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        yield from self._standings(results)[1]

    def next_round(self, results: Iterable[Stored], folders: Sequence[Path]) -> Job:
        return _Round(self.setup, self._standings(results)[0], 1)


class _Later(Job):
    """Any round after the first, which is one shard."""

    def __init__(self, setup: _Setup, standings: Standings, number: int) -> None:
        self.setup, self.standings, self.number = setup, standings, number
        self.name, self.shards_to_come = f"round {number}", setup.config.rounds + 1 - number

    def shards(self) -> range:
        return range(1)

    def describe(self) -> str:
        return self.name


class _Round(_Later):
    """A response, and what it gets from each member."""

    shard_word = "response"

    def __init__(self, setup: _Setup, standings: Standings, number: int) -> None:
        super().__init__(setup, standings, number)
        self.trains = setup.responder.trains

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        responder, config = self.setup.responder, self.setup.config
        mixture = self.standings.mixture()
        known = responder.measure(mixture)
        if any(bound <= config.target for bound in known.values()):
            return {"known": known}
        # Its seed is not the league's, so it is not measured on the deals that chose it.
        response = responder.respond(mixture, (config.seed + self.number) % 2**63, folder)
        (folder / _MEMBER).mkdir(parents=True, exist_ok=True)
        save(response, folder / _MEMBER)
        payoffs = responder.payoffs(response, self.standings.members, threads)
        return {"known": known, "files": _checksums(folder / _MEMBER), **payoffs}

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        (result,), standings = results, self.standings
        games = self.setup.config.games if self.trains else None
        found = {"mixture": standings.in_words(), **result["known"]}
        if payoffs := result.get("payoffs", []):
            found["response_payoff"] = standings.gain(payoffs)
        for measure, value in found.items():
            count = None if measure in _BOUNDS else games
            yield row(measure, value, count, self.name, round=self.number)
        yield row("weights", standings.weights.tolist(), None, self.name, round=self.number)
        for member, payoff in zip(standings.names, payoffs, strict=False):
            yield row(
                "member_payoff", Estimate(*payoff) if games else payoff, games, self.name, member
            )
        for member, cut in zip(standings.names, result.get("cut", []), strict=False):
            yield row("member_cut", cut, games, self.name, member)

    def next_round(self, results: Iterable[Stored], folders: Sequence[Path]) -> Job:
        (result,), config = results, self.setup.config
        if "payoffs" not in result:
            return _Result(self.setup, self.standings, self.number)
        gain = self.standings.gain(result["payoffs"])
        if not isinstance(gain, Estimate) and gain <= 0:
            stuck = f"the league ends at {self.name}, as no response without a memory gains"
            warnings.warn(stuck, checks.WarWarning, stacklevel=2)
            return _Result(self.setup, self.standings, self.number)
        if isinstance(gain, Estimate) and config.target and gain.high <= config.target:
            return _Result(self.setup, self.standings, self.number)
        member = self._member(folders[0], result)
        standings = self.standings.joined_by(self.name, member, result["payoffs"])
        following = _Round if self.number < config.rounds else _Result
        return following(self.setup, standings, self.number + 1)

    def _member(self, folder: Path, result: Stored) -> Agent:
        try:
            member = load_seats(load(folder / _MEMBER), 1, self.setup.held_out_matches.rules)[0]
            if result.get("files") not in (None, _checksums(folder / _MEMBER)):
                raise ValueError(f"{folder / _MEMBER} has changed since it was measured")
            return member
        except (ValueError, OSError) as error:
            raise ValueError(
                f"{error}; to do {self.name} again, delete shards/{folder.name}.json"
            ) from None


def _checksums(agent: Path) -> dict[str, str]:
    return {path.name: files.checksum(path) for path in files_of_agent(agent)}


class _Result(_Later):
    """The last mixture meets `against`, on deals that had no part in making it."""

    shard_word = "result"

    def __init__(self, setup: _Setup, standings: Standings, number: int) -> None:
        super().__init__(setup, standings, number)
        self.shards_to_come = 0

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        mixture = self.standings.mixture()
        sums = self.setup.held_out_matches.play(mixture, threads, folder)
        return {"known": self.setup.responder.measure(mixture), "sums": sums}

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        (result,), standings = results, self.standings
        for measure, value in {"result": standings.in_words(), **result["known"]}.items():
            yield row(measure, value, None, LEAGUE, after=self.number)
        yield from standings.rows()
        yield from self.setup.held_out_matches.rows({}, [(LEAGUE, result["sums"])])

    def leave_agent(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        save(self.standings.mixture(), folder, self.setup.code)
