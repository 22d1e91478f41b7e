"""Exact counts of outcomes, from playing every deal of a small deck."""

import collections
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from war_env import migrations, ruleset
from war_env.engine.baselines.strategies import EXTERNAL
from war_env.engine.state import CUT, CYCLE, DRAWN, WON, Array
from war_env.experiments.evaluation.measures.all_deals import AllDeals
from war_env.experiments.evaluation.tables import Block, Table, blocks_text
from war_env.game.cards import spell
from war_env.game.game import Game
from war_env.game.seeds import key_for
from war_env.policy.composite import is_pure
from war_env.policy.names import AgentLike, load_each, load_seats
from war_env.policy.seating import Seating
from war_env.ruleset import Rules
from war_env.simulation import Series, play_game, records_of, simulate_together
from war_env.support.threads import check_threads, in_threads

MAX_DEALS = 10**9
MAX_DEALS_IN_PYTHON = 10**8  # if an agent is not one of the compiled baselines
_DEALS_PER_CALL, _CALLS_PER_REPORT = 1 << 13, 16
_LONG_CENSUS = 10**7  # deals
_USE_SIMULATE = "`war simulate` plays a sample of them"
_PERIODS_SHOWN = 12


@migrations.stored
@dataclasses.dataclass(frozen=True)
class Census:
    """What `census` returns: counts of all deals, which need no interval. It prints as tables.

    Args:
        rules, agents: What was played. `agents` has a name for each seat.
        deals: The number of deals. Each order of the deck is one, so two hands count in both
            seatings.
        wins: The games that each seat won.
        draws, cycles: The games that were drawn, and those that never end.
        cut: Those that reached `max_battles` first. With the three above they add up to `deals`.
        periods: For each length of a cycle, in battles, how many deals lead into one.
        battles: The mean length of the games that were won or drawn; None if there is none.
        longest: The longest of those, as a `Game` to tell or save; or None.

    Example:
        >>> from war_env import experiments
        >>> found = experiments.census("mini", "own_first")
        >>> sum(found.wins) + found.draws + found.cycles + found.cut == found.deals
        True
    """

    rules: Rules
    agents: list[str]
    deals: int
    wins: list[int]
    draws: int
    cycles: int
    cut: int
    periods: dict[int, int]
    battles: float | None
    longest: Game | None = dataclasses.field(compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain data, with the keys of `war census --json`."""
        game, longest = self.longest, None
        if game is not None:
            deal = game.state.start.piles(0)
            longest = {"battles": game.battles, "winners": game.winners, "deal": deal}
        return vars(self) | {"rules": ruleset.to_fields(self.rules), "longest": longest}

    def __str__(self) -> str:
        return blocks_text(census_blocks(self))


@dataclasses.dataclass
class _Counts:
    """What a census keeps of some deals."""

    endings: Array  # games by outcome and by the bit mask of their winners
    periods: collections.Counter[int]
    battles: int  # in all finished games
    longest: int  # the battles of the longest finished game
    longest_deal: int  # the first deal that takes so many

    @classmethod
    def of(cls, games: Array, first_deal: int) -> "_Counts":
        outcomes = games["outcome"]
        endings = np.bincount(outcomes.astype(int) * 256 + games["sharers"], minlength=4 * 256)
        periods, counts = np.unique(games["period"][outcomes == CYCLE], return_counts=True)
        battles = np.where(outcomes <= DRAWN, games["battles"], 0)
        return cls(
            endings.reshape(4, 256),
            collections.Counter(dict(zip(periods.tolist(), counts.tolist(), strict=True))),
            battles=int(battles.sum()),
            longest=int(battles.max()),
            longest_deal=first_deal + int(battles.argmax()),
        )

    def add(self, later: "_Counts") -> None:
        self.endings += later.endings
        self.periods += later.periods
        self.battles += later.battles
        if later.longest > self.longest:
            self.longest, self.longest_deal = later.longest, later.longest_deal


def census(
    rules: Rules | str,
    agents: AgentLike | Sequence[AgentLike],
    threads: int | None = None,
    *,
    progress: Callable[[int, int], None] | None = None,
) -> Census:
    """Play every deal of a small deck once; returns a `Census`.

    Args:
        rules: `Rules`, or a preset's name, with at most 10^9 deals and no shuffle in mid-game.
        agents: One for each seat, or the same for all. They must be deterministic; for others
            see `war_env.agents.expectation`.
        threads: As for `simulate`. It changes no result.
        progress: Called now and then with the number of deals played, and that of all.

    Example:
        >>> from war_env import experiments
        >>> found = experiments.census(war_env.rules(ranks=3, face_down=0), "latest_first")
        >>> found.cycles, found.deals
        (720, 34650)
    """
    rules, threads = ruleset.rules(rules), check_threads(threads)
    deals = AllDeals(rules)
    seating = _checked_seating(rules, agents, deals.count)
    threads = threads if seating.thread_safe else 1

    # `simulate` takes SIMD for a small deck in larger calls, which repays only a long census.
    per_call = _DEALS_PER_CALL * (2 if deals.count > _LONG_CENSUS else 1)
    key = key_for(0, "evaluation")

    def play(start: int) -> _Counts:
        given = deals.encoded(start, min(start + per_call, deals.count))
        [results] = simulate_together([Series(rules, seating.agents, len(given), key, 0, given)], 1)
        return _Counts.of(records_of(results), start)

    total = _Counts(np.zeros((4, 256), np.int64), collections.Counter(), 0, 0, 0)
    starts = range(0, deals.count, per_call)
    step = threads * (1 if seating.choosers else _CALLS_PER_REPORT)
    for first in range(0, len(starts), step):
        for counts in in_threads(play, starts[first : first + step], threads):
            total.add(counts)
        if progress:
            progress(int(total.endings.sum()), deals.count)

    ends = total.endings
    finished, deal = int(ends[[WON, DRAWN]].sum()), deals.piles(total.longest_deal)
    return Census(
        rules,
        agents=[agent.name for agent in seating.agents],
        deals=deals.count,
        wins=[int(ends[WON, 1 << seat]) for seat in range(rules.players)],
        draws=int(ends[DRAWN].sum()),
        cycles=int(ends[CYCLE].sum()),
        cut=int(ends[CUT].sum()),
        periods=dict(sorted(total.periods.items())),
        battles=total.battles / finished if finished else None,
        longest=play_game(rules, seating.agents, deal=deal) if finished else None,
    )


def _checked_seating(rules: Rules, agents: AgentLike | Sequence[AgentLike], deals: int) -> Seating:
    """Seat the agents. Any refusal comes before they are prepared, which may be slow."""
    _check_size(rules, deals, MAX_DEALS, "")
    if rules.winnings == "reshuffle" or rules.out_of_cards == "restart":
        raise ValueError(
            f"these rules shuffle in mid-game, so a deal has many games; {_USE_SIMULATE}"
        )
    loaded = load_each(agents, rules.players)
    for agent in loaded:
        if rules.has_decisions and not is_pure(agent):
            raise ValueError(
                f"{agent.name} is not deterministic, so a deal has many games; {_USE_SIMULATE}, "
                "and war_env.agents.expectation gives their exact mean"
            )
    if any(agent.strategy == EXTERNAL for agent in loaded):
        _check_size(rules, deals, MAX_DEALS_IN_PYTHON, " for agents other than the baselines")
    return Seating(load_seats(loaded, rules.players, rules))


def _check_size(rules: Rules, deals: int, limit: int, whose: str) -> None:
    if deals > limit:
        size = f"{deals:,}" if deals < 10**15 else f"about 10^{len(str(deals)) - 1}"
        raise ValueError(
            f"{ruleset.describe(rules)} has {size} deals, "
            f"past a census's limit of {limit:,}{whose}; {_USE_SIMULATE}"
        )


def census_blocks(found: Census) -> list[Block]:
    """Return the output of `war census`."""

    def rows(counts: Any) -> list[list[str]]:
        return [[str(name), f"{count:,}", f"{count / found.deals:.4%}"] for name, count in counts]

    title = f"{ruleset.describe(found.rules)}: {' v '.join(found.agents)}"
    outcomes = [(f"seat {seat} wins", count) for seat, count in enumerate(found.wins)]
    outcomes += [("draws", found.draws), ("cycles", found.cycles), ("cut", found.cut)]
    header = ["deals", "share"]
    title += f", all {found.deals:,} deals"
    blocks: list[Block] = [Table(title, ["outcome", *header], rows(outcomes))]
    if found.periods:
        common = collections.Counter(found.periods).most_common()
        shown: list[tuple[Any, int]] = sorted(common[:_PERIODS_SHOWN])
        if rest := common[_PERIODS_SHOWN:]:
            shown.append((f"{len(rest)} others", sum(count for _, count in rest)))
        blocks += ["", Table("Cycles", ["period in battles", *header], rows(shown))]
    if found.longest is not None:
        piles = found.longest.state.start.piles(0)
        deal = " / ".join(spell(found.rules, pile) for pile in piles)
        blocks += ["", f"A game that ends takes {found.battles:,.2f} battles on average."]
        blocks.append(f"The longest takes {found.longest.battles:,}: {deal}")
    if found.cut:
        blocks.append("A larger max_battles would tell how the cut games end.")
    return blocks
