"""Who answers a league's mixture: the solver, or a trainer."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from war_env.agents.exact.beliefs import MAX_SUSPECTS
from war_env.agents.exact.limits import without_early_cut
from war_env.agents.exact.replies import payoff_of, reply_to
from war_env.agents.exact.response import Opposition, check_analysable, require_room
from war_env.agents.exact.space import ADVICE, Space, covered, fresh_deal
from war_env.agents.recipes.writing import has_recipe, save
from war_env.agents.training.config import Training
from war_env.experiments.configs.agent_resolver import Entrants
from war_env.experiments.configs.kind_keys import OURS
from war_env.experiments.configs.league_keys import AUTO, EXACT, LeagueConfig
from war_env.experiments.configs.sweeps import Point
from war_env.experiments.kinds.job import Stored
from war_env.experiments.kinds.trainers import blamed_on, make_trainer
from war_env.experiments.measures.matches import Matches
from war_env.policy.agent import Agent
from war_env.policy.composite import members_of
from war_env.policy.names import load_seats
from war_env.ruleset import Rules
from war_env.support import checks

_QUICK_NODES = 1 << 22  # an exact round takes minutes at most; 10 cards, or 12 of three ranks
_MAX_STEPS = 10**11  # of all rounds, which is about a month of one core
_SET_BY_A_LEAGUE = {"opponent", "opponents", "eval_opponent"}


class Responder(Protocol):
    trains: bool

    def describe(self) -> str: ...

    def measure(self, mixture: Agent) -> Stored:
        """What is known of its exploitability before any response."""

    def respond(self, mixture: Agent, seed: int, folder: Path) -> Agent: ...

    def payoffs(self, response: Agent, members: Sequence[Agent], threads: int) -> Stored:
        """The "payoffs" against each: exact numbers, or else an `Estimate` and the games "cut"."""


def make_responder(point: Point, members: list[Agent], entrants: Entrants) -> Responder:
    """Raises if its work would be refused. The choice does not depend on the machine."""
    rules, config = point.rules, point.config
    assert isinstance(config, LeagueConfig)
    is_quickly_exact = config.trainer == AUTO and not config.training and is_quick(rules, members)
    if config.trainer != EXACT and not is_quickly_exact:
        return Trained(rules, config, members, entrants)
    try:
        solved = rules if point.solves_without_limit else without_early_cut(rules)
        return Solver(solved, config, members)
    except ValueError as error:
        cause = str(error).removesuffix(f"; {ADVICE}")
        raise ValueError(f'{cause}; for trained responses, set trainer = "{OURS}"') from None


def is_quick(rules: Rules, members: list[Agent]) -> bool:
    """Whether the solver answers them within minutes."""
    with contextlib.suppress(ValueError):
        for member, _ in (each for agent in members for each in members_of(agent)):
            check_analysable(member)
        return Space(covered(rules), fresh_deal(rules)).size <= _QUICK_NODES
    return False


class Solver:
    trains = False

    def __init__(self, rules: Rules, config: LeagueConfig, members: list[Agent]) -> None:
        if config.training:
            raise ValueError("an exact response has no use for [training]")
        self.space = Space(covered(rules), fresh_deal(rules))
        require_room(self.space, members=2)
        plain = [member for agent in members for member, _ in members_of(agent)]
        for member in plain:
            check_analysable(member)
        if len(plain) + config.rounds > MAX_SUSPECTS:
            raise ValueError(
                f"{len(plain)} agents and {config.rounds} rounds are past the limit of "
                f"{MAX_SUSPECTS} members of an exact league"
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


class Trained:
    trains = True

    def __init__(
        self, rules: Rules, config: LeagueConfig, members: list[Agent], entrants: Entrants
    ) -> None:
        self.rules, self.config, settings = rules, config, config.training
        self.name = OURS if config.trainer == AUTO else config.trainer
        if isinstance(settings, Training):
            if (steps := config.rounds * (settings.steps + settings.imitate)) > _MAX_STEPS:
                raise ValueError(
                    f"its {config.rounds} rounds would train for {steps:,} steps, one after "
                    f"another, past the limit of {_MAX_STEPS:,}; lower rounds or training.steps"
                )
            settings = settings.model_dump(exclude_defaults=True)
        for key in _SET_BY_A_LEAGUE & {*map(checks.plain_name, settings)}:
            raise ValueError(f"training.{key} cannot be set, as each round's is the Nash mixture")
        typed = zip(members, config.agents, strict=True)
        # A folder holds no code, so a member that is code has to be named beside it.
        self.codes = [(agent, entrants.locate(n)) for agent, n in typed if not has_recipe(agent)]
        try:
            stand_in = {} if self.name == OURS else {"opponent": "random"}
            self.trainer = make_trainer(self.name, rules, settings | stand_in, entrants)
        except ValueError as error:
            if self.name == OURS or "'opponent'" not in str(error):
                raise
            raise ValueError(
                f"the trainer {self.name} needs a parameter `opponent`, or `settings`, "
                "to be told whom to train against"
            ) from None

    def describe(self) -> str:
        return f"{self.trainer.describe()}, then {self.config.games:,} games against each member"

    def measure(self, mixture: Agent) -> Stored:
        return {}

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
