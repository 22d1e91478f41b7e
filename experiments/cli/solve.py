"""`war solve`"""

from typing import Annotated, Any

import typer

from war_env import ruleset
from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json, working
from war_env.experiments.evaluation.tables import Table, interval_text, print_blocks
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

    if deal or not rules.secret_order:
        without_early_cut(rules)
    if agents and deal:
        raise ValueError("exploitability is over all deals, so give agents or --deal, not both")
    piles, solve = _given_deal(deal, rules), _solve_tree if rules.secret_order else _solve_deck
    with working("solving") as report:
        result = solve(rules, agents or [], report) if piles is None else _solve_deal(rules, piles)
    if as_json:
        print_json({"rules": ruleset.to_fields(rules), **result})
    elif rules.secret_order:
        _print_tree(rules, result)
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


def _solve_tree(rules: Rules, names: list[str], report: Any) -> dict[str, Any]:
    from war_env.agents.solver.tree import response
    from war_env.agents.solver.tree.sequences import survey
    from war_env.experiments.evaluation.exploiting.exploit import exploit
    from war_env.experiments.evaluation.measures.comparison import default_agents
    from war_env.policy.names import load_for

    states = survey(rules, False)[1].information_states
    agents = [load_for(name, [rules]) for name in names or default_agents(rules)]
    if not names:
        agents = [agent for agent in agents if not response.why_not_exact(rules, agent)]
    known = [agent for agent in agents if not response.why_no_probabilities(agent)]
    for agent in known:
        response.require_exact(rules, agent)
    exact = {agent.name: response.exploitability_on_tree(rules, agent, report) for agent in known}
    matches = {
        agent.name: exploit(rules, agent, progress=report).match
        for agent in agents
        if agent not in known
    }
    bounds = {name: vars(match) for name, match in matches.items()}
    return {"information_states": states, "exploitability": exact, "lower_bounds": bounds}


def _print_tree(rules: Rules, found: dict[str, Any]) -> None:
    print(f"{ruleset.describe(rules)}: {found['information_states']:,} information states")
    if rows := [[name, f"{value:.6f}"] for name, value in found["exploitability"].items()]:
        title = "What a best response with perfect recall wins"
        print_blocks("", Table(title, ["agent", "exploitability"], rows))
    if rows := [
        [name, match["agent"], f"{match['games']:,}", interval_text(match["payoff"], ".3f")]
        for name, match in found["lower_bounds"].items()
    ]:
        title = "Lower bounds, as these agents give no probabilities"
        print_blocks("", Table(title, ["agent", "exploiter", "games", "its payoff (95%)"], rows))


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
