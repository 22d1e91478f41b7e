"""kind = "league": policy-space response oracles. Each round adds a response to the Nash mixture
of the members so far, and the last mixture is the result."""

import dataclasses
import functools
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from war_env import ruleset
from war_env.agents.inputs import files_of_agent
from war_env.agents.recipes.writing import has_recipe, save
from war_env.experiments.configs.agent_resolver import Entrants
from war_env.experiments.configs.league_keys import LeagueConfig
from war_env.experiments.configs.sweeps import Point
from war_env.experiments.kinds.job import Job, Row, Stored, Table, row
from war_env.experiments.kinds.league_responders import Responder, make_responder
from war_env.experiments.kinds.league_table import Standings
from war_env.experiments.kinds.methods import Exam
from war_env.experiments.kinds.tournament import MATCH_UPS, match_rows
from war_env.experiments.measures.match_up import read_match_ups
from war_env.experiments.measures.matches import Matches, round_robin
from war_env.experiments.measures.population import payoff_matrix
from war_env.experiments.stats.intervals import Estimate
from war_env.experiments.stats.sums import Sums
from war_env.policy.agent import Agent
from war_env.policy.composite import Mixture
from war_env.policy.names import load, load_seats
from war_env.support import checks, files

LEAGUE = "league"  # what the results call the last mixture
_MEMBER = "member"  # the folder of a round's response, in that of its shard
_BOUNDS = ["exploitability", "exploitability_at_most"]


@dataclasses.dataclass(frozen=True)
class _Terms:
    """What all rounds share."""

    config: LeagueConfig
    responder: Responder
    exam: Exam
    code: Agent | None  # the member that a folder cannot hold


class League(Job):
    """The first members meet each other."""

    tables = (
        Table("The league", "", ["result", *_BOUNDS]),
        MATCH_UPS,
        Table("Rounds", "", ["mixture", *_BOUNDS, "response_payoff"]),
        Table("Members", "", ["nash", "alpha_rank"]),
    )
    blames = LEAGUE

    def __init__(self, point: Point, entrants: Entrants) -> None:
        rules, config = point.rules, point.config
        assert isinstance(config, LeagueConfig)
        if rules.players != 2:
            raise ValueError(f"it takes two players, not {rules.players}")
        if not rules.has_decisions:
            raise ValueError(
                f"{ruleset.describe(rules)} has no decisions, so nothing to respond to"
            )
        members = load_seats(entrants.load(config.agents), len(config.agents), rules)
        codes = list(dict.fromkeys(member for member in members if not has_recipe(member)))
        if len(codes) > 1 or any(isinstance(code, Mixture) for code in codes):
            raise ValueError(
                "its result is a folder, which holds no code and can leave a gap for one plain "
                f"agent, not for {' and '.join(code.name for code in codes)}; "
                "store networks with war_env.agents.export"
            )
        responder = make_responder(point, members, entrants)
        self.terms = _Terms(config, responder, Exam(point, entrants), next(iter(codes), None))
        pairs = round_robin(len(members), 2)
        self.matches = Matches(rules, members, pairs, config.games, config.seed, "validation")
        self.shards_to_come = config.rounds + 1

    def shards(self) -> range:
        return self.matches.shards() if self.matches.pairs else range(1)

    def describe(self) -> str:
        return f"up to {self.terms.config.rounds} rounds of {self.terms.responder.describe()}"

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        return self.matches.play(shard, threads).to_json() if self.matches.pairs else {}

    def _standings(self, results: Iterable[Stored]) -> tuple[Standings, list[Row]]:
        payoffs, met = np.zeros((1, 1)), []
        if self.matches.pairs:
            sums = functools.reduce(Sums.add, map(Sums.from_json, results))
            payoffs = payoff_matrix(met := read_match_ups(self.matches, sums))
        rows = [row("member_payoff", m.payoff, m.games, m.agent, m.against) for m in met]
        rows += [row("member_cut", m.cut, m.games, m.agent, m.against) for m in met]
        return Standings(self.matches.names, self.matches.agents, payoffs), rows

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        yield from self._standings(results)[1]

    def next_round(self, results: Iterable[Stored], folders: Sequence[Path]) -> Job:
        return _Round(self.terms, self._standings(results)[0], 1)


class _Later(Job):
    """Any round after the first, which is one shard."""

    def __init__(self, terms: _Terms, standings: Standings, number: int) -> None:
        self.terms, self.standings, self.number = terms, standings, number
        self.name, self.shards_to_come = f"round {number}", terms.config.rounds + 1 - number

    def shards(self) -> range:
        return range(1)

    def describe(self) -> str:
        return self.name


class _Round(_Later):
    """A response, and what it gets from each member."""

    shard_word = "response"

    def __init__(self, terms: _Terms, standings: Standings, number: int) -> None:
        super().__init__(terms, standings, number)
        self.trains = terms.responder.trains

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        responder, config, mixture = (
            self.terms.responder,
            self.terms.config,
            self.standings.mixture(),
        )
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
        games = self.terms.config.games if self.trains else None
        found = {"mixture": standings.in_words(), **result["known"]}
        if payoffs := result.get("payoffs", []):
            found["response_payoff"] = standings.gain(payoffs)
        for measure, value in found.items():
            yield row(measure, value, games, self.name, round=self.number)
        yield row("weights", standings.weights.tolist(), None, self.name, round=self.number)
        for member, payoff in zip(standings.names, payoffs, strict=False):
            yield row(
                "member_payoff", Estimate(*payoff) if games else payoff, games, self.name, member
            )
        for member, cut in zip(standings.names, result.get("cut", []), strict=False):
            yield row("member_cut", cut, games, self.name, member)

    def next_round(self, results: Iterable[Stored], folders: Sequence[Path]) -> Job:
        (result,), config = results, self.terms.config
        if "payoffs" not in result:
            return _Result(self.terms, self.standings, self.number)
        gain = self.standings.gain(result["payoffs"])
        if not isinstance(gain, Estimate) and gain <= 0:
            stuck = f"the league ends at {self.name}, as no response without a memory gains"
            warnings.warn(stuck, checks.WarWarning, stacklevel=2)
            return _Result(self.terms, self.standings, self.number)
        if isinstance(gain, Estimate) and config.target and gain.high <= config.target:
            return _Result(self.terms, self.standings, self.number)
        member = self._member(folders[0], result)
        standings = self.standings.joined_by(self.name, member, result["payoffs"])
        following = _Round if self.number < config.rounds else _Result
        return following(self.terms, standings, self.number + 1)

    def _member(self, folder: Path, result: Stored) -> Agent:
        try:
            member = load_seats(load(folder / _MEMBER), 1, self.terms.exam.rules)[0]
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

    def __init__(self, terms: _Terms, standings: Standings, number: int) -> None:
        super().__init__(terms, standings, number)
        self.shards_to_come = 0

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        mixture = self.standings.mixture()
        sums = self.terms.exam.matches(mixture, LEAGUE).play_all(threads)
        return {"known": self.terms.responder.measure(mixture), "sums": sums.to_json()}

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        (result,), standings = results, self.standings
        for measure, value in {"result": standings.in_words(), **result["known"]}.items():
            yield row(measure, value, None, LEAGUE, after=self.number)
        yield from standings.rows()
        sums, matches = Sums.from_json(result["sums"]), self.terms.exam.matches(Agent(), LEAGUE)
        for match, tally in zip(read_match_ups(matches, sums), sums.tallies, strict=True):
            yield from match_rows(match, tally)

    def leave_agent(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        save(self.standings.mixture(), folder, self.terms.code)
