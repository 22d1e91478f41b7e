"""`war solve`"""

from typing import Annotated, Any

import typer

from war_env import ruleset
from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json, working
from war_env.experiments.evaluation.tables import Table, print_blocks
from war_env.game.cards import spell
from war_env.ruleset import Rules

# Past this many positions a best response takes minutes, so the agents have to be named.
_QUICK_POSITIONS = 500_000


@options.with_rules("mini")
def command(
    rules: Rules,
    agents: Annotated[
        list[str] | None,
        typer.Argument(help="Whose exploitability to find. On small decks, by default everyone's."),
    ] = None,
    deal: options.DealText = None,
    as_json: options.AsJson = False,
) -> None:
    """Solve a small deck exactly, or show one deal's winning line."""
    from war_env.agents.solver.space import without_early_cut

    without_early_cut(rules)
    if agents and deal:
        raise ValueError("exploitability is over all deals, so give agents or --deal, not both")
    piles = _given_deal(deal, rules)
    with working("solving") as report:
        result = (
            _solve_deck(rules, agents or [], report) if piles is None else _solve_deal(rules, piles)
        )
    if as_json:
        print_json({"rules": ruleset.to_fields(rules), **result})
    elif piles is None:
        _print_deck(rules, result)
    else:
        _print_deal(rules, result)


def _given_deal(deal: str | None, rules: Rules) -> list[list[int]] | None:
    from war_env.game.deals.reading import NotInDeckError

    try:
        return options.given_deal(deal, rules)
    except NotInDeckError as error:
        if rules != ruleset.PRESETS["mini"]:
            raise
        raise ValueError(f"{error}; for the cards of a full deck, add --preset classic") from None


def _solve_deck(rules: Rules, agents: list[str], report: Any) -> dict[str, Any]:
    from war_env.experiments.evaluation.measures.comparison import default_agents
    from war_env.experiments.evaluation.measures.solved_deck import SolvedDeckPlan

    analysis = SolvedDeckPlan.plan(rules, agents)
    deck = analysis.play(0, report)
    if not agents and deck["positions"] <= _QUICK_POSITIONS:
        analysis = SolvedDeckPlan.plan(rules, ["exact", *default_agents(rules)])
    found = {}
    for shard in analysis.shards()[1:]:
        report(shard, len(analysis.shards()), "best responses")
        result = analysis.play(shard)
        found[result["agent"]] = result["exploitability"]
    return {**deck, "exploitability": found}


def _print_deck(rules: Rules, deck: dict[str, Any]) -> None:
    names = {"won": "seat 0 wins", "drawn": "drawn or endless", "lost": "seat 0 loses"}
    rows = [
        [name, f"{deck[key]:,}", f"{deck[key] / deck['deals']:.2%}"] for key, name in names.items()
    ]
    title = f"{ruleset.describe(rules)}: {deck['deals']:,} deals, {deck['positions']:,} positions"
    print_blocks(Table(title, ["perfect open play", "deals", "share"], rows))
    share = deck["decisive"] / max(deck["decisions"], 1)
    print(f"\n{share:.1%} of the {deck['decisions']:,} decisions change the result.")
    print(f"The longest forced win takes {deck['longest_win']:,} battles.")
    rows = [[name, f"{value:.6f}"] for name, value in deck["exploitability"].items()]
    if rows:
        print_blocks("", Table("What a best response wins", ["agent", "exploitability"], rows))
    else:
        print("Name agents to have their exploitability found, which takes minutes and gigabytes.")
        print("`war exploit` gives a lower bound on any deck.")


def _solve_deal(rules: Rules, piles: list[list[int]]) -> dict[str, Any]:
    from war_env.agents.solver.line import solve_deal

    line = solve_deal(rules, piles)
    found = {name: getattr(line, name) for name in ("value", "battles", "period", "actions")}
    return {"deal": piles, **found, "line": str(line).splitlines()}


def _print_deal(rules: Rules, result: dict[str, Any]) -> None:
    from war_env.render.telling import LEGEND

    for seat, pile in enumerate(result["deal"]):
        print(f"seat {seat}: {spell(rules, pile)}")
    if result["value"]:
        winner = int(result["value"] < 0)
        print(f"Seat {winner} wins by battle {result['battles']}, whatever the defence.")
    else:
        print("Neither seat can force a win.")
    print(f"\nPerfect play, where {LEGEND.partition(',')[0]}:", *result["line"], sep="\n")
    if result["period"]:
        print(f"The last {result['period']} battles repeat for ever.")
