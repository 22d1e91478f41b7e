"""Things to pickle in mid-play, each with a way to see how it goes on."""

import functools
from pathlib import Path

import gymnasium
import numpy as np

import war_env
from tests.released import probes
from tests.released.probes import OLD_DEFAULTS, Alternating, started
from war_env import agents, casino, experiments


def used(thing, play, steps):
    list(play(thing, steps))
    return thing


def made(preset, **options):
    return started(
        gymnasium.make(probes.env_id(preset), **OLD_DEFAULTS, **options).unwrapped, seed=3
    )


def vector(preset, **options):
    return started(gymnasium.make_vec(probes.env_id(preset), 4, **OLD_DEFAULTS, **options), seed=3)


def sb3():
    return started(
        war_env.sb3_vec_env("classic", 4, "counter", 3, max_battles=30, **probes.OLD_SB3_DEFAULTS)
    )


def read_comparison(comparison):
    """Lengths and the intervals of means are left out, as later releases corrected them."""
    yield repr([comparison.rules.ranks, comparison.seed, list(comparison.elo)])
    for match in comparison.matches:
        yield from (match.agent, match.against, match.win_rate, match.payoff.value)
        yield [match.games, match.wins, match.draws, match.losses, match.cut, match.cycles]
    yield "low_first" in str(comparison) and len(comparison.to_dict()["matches"])


def read_solution(solution):
    yield [solution.positions, solution.deals, solution.won, solution.value("A K Q / K Q A")]
    yield from probes.replayed_by(solution.agent, solution.rules)


def read_rules(rules):
    yield rules == war_env.rules("prisoners", players=4) and len({rules, war_env.rules(rules)})
    yield from probes.whole_games("prisoners", "random")
    yield from probes.read_results(war_env.simulate(rules, games=5))


SMALL = war_env.rules(ranks=3, suits=2)

# Each one's maker, how it is played on, and the steps taken before it is pickled.
PICKLES = {
    "game": (lambda: war_env.Game("prisoners", 3), probes.play_game, 25),
    "game_with_deal": (lambda: war_env.Game(deal="A K 2 5 / Q 5 3"), probes.play_game, 2),
    "played_game": (lambda: war_env.play_game("mini", ["counter", "random"]), probes.play_game, 0),
    "aec": (
        lambda: started(war_env.env("prisoners", reward="cards", **OLD_DEFAULTS), seed=3),
        probes.play_aec,
        40,
    ),
    "single": (lambda: made("classic", opponent="counter", history=4), probes.play_single, 20),
    "single_trained": (lambda: made("three_player", opponent="trained"), probes.play_single, 9),
    "single_stateful": (lambda: made("classic", opponent=Alternating()), probes.play_single, 9),
    "vector": (lambda: vector("classic", reward="cards", max_battles=50), probes.play_vector, 30),
    "vector_search": (
        lambda: vector("mini", opponent="search:rollouts=1", autoreset_mode="same_step"),
        probes.play_vector,
        9,
    ),
    "sb3": (sb3, probes.play_sb3, 20),
    "batch": (
        lambda: war_env.Batch("prisoners", 4, 3, history=2, **OLD_DEFAULTS),
        probes.play_batch,
        30,
    ),
    "batch_blend": (
        lambda: war_env.Batch(
            "mini", 4, opponent="counter:order=low_first", seat=1, **OLD_DEFAULTS
        ),
        probes.play_batch,
        7,
    ),
    "casino": (
        lambda: started(gymnasium.make("war/Casino-v0").unwrapped, seed=3),
        probes.play_single,
        30,
    ),
    "openspiel": (lambda: probes.openspiel_state("prisoners"), probes.play_openspiel, 30),
    "results": (lambda: war_env.simulate("peace", "high_first", 40), probes.read_results, 0),
    "comparison": (
        lambda: experiments.compare("mini", ["counter", "low_first", "random"], 100),
        read_comparison,
        0,
    ),
    "rules": (lambda: war_env.rules("prisoners", players=4), read_rules, 0),
    "solution": (lambda: agents.solve(SMALL), read_solution, 0),
    "best_response": (
        lambda: agents.best_response(SMALL, "random"),
        lambda agent: probes.replayed_by(agent, SMALL),
        0,
    ),
    "network": (
        lambda: agents.load("trained:preset=classic"),
        lambda agent: probes.replayed_by(agent, "classic"),
        0,
    ),
}


def highest(seen, legal):
    return max(legal) if seen.pile_sizes[0] % 2 else min(legal)


class LastLegal:
    def decide(self, game):
        return game.legal_actions()[-1]


def read_members(names, thing):
    """Numbers are rounded, as the last digits of an interval depend on the version of scipy."""
    for name in names.split():
        member = functools.reduce(getattr, name.split("."), thing)
        numbers = np.asarray(member)
        yield numbers.astype(float).round(6) if numbers.dtype.kind in "biuf" else repr(member)


def members(names):
    return functools.partial(read_members, names)


def read_agent(rules, agent):
    yield agent.name
    yield from probes.read_results(war_env.simulate(rules, [agent, "random"], 6, seed=1))
    yield from probes.replayed_by(agent, rules)


def agent(given, rules="mini"):
    """`given` is a name, or makes an agent. It is pickled after it has played."""
    rules = war_env.rules(rules)
    read = functools.partial(
        read_agent, war_env.rules(rules, max_battles=min(rules.max_battles, 40))
    )

    def make():
        list(read(loaded := agents.load(given() if callable(given) else given)))
        return loaded

    return make, read, 0


def read_line(line):
    yield from read_members("value battles period actions game.winners", line)
    yield str(line)


def read_exploit(found):
    yield from read_members("by saved needs_opponent payoff.value match.wins match.games", found)
    yield [match.wins for match in found.tried]
    yield from read_agent(SMALL, found.exploiter)


def read_casino_player(player):
    """Before a hand and at a tie, in a full shoe and in one of few ranks."""
    for unseen in (np.ones(13), np.eye(13)[3] + np.eye(13)[12] / 4):
        for at_tie in (0, 1):
            seen = np.r_[1 - at_tie, at_tie, 0.5, at_tie * np.eye(13)[3], unseen]
            yield player.act(seen.astype(np.float32))


def read_rendered(env, steps=12):
    for part in probes.play_single(env, steps):
        yield from (part, len(env.render()) > 0)


def small_openspiel_game():
    import pyspiel

    import war_env.envs.openspiel  # noqa: F401

    return pyspiel.load_game("war_secret(ranks=3,suits=2,max_battles=3)")


def openspiel_policy():
    from war_env.envs.openspiel import as_policy

    return as_policy(small_openspiel_game(), "counter")


def read_openspiel_policy(policy):
    state = small_openspiel_game().new_initial_state()
    while not state.is_terminal():
        if not state.is_chance_node():
            yield sorted(policy.action_probabilities(state).items())
        state.apply_action(
            state.legal_actions()[-1 - len(state.history()) % len(state.legal_actions())]
        )


def openspiel_agent():
    from war_env.envs.openspiel import as_agent

    return as_agent(openspiel_policy(), small_openspiel_game(), name="theirs")


def stored_agent(*path):
    return str(Path(__file__).parents[1].joinpath("stored", *path))


SHORT_SECRET = war_env.rules("secret", players=3, prisoners=True, max_battles=25)
TINY_SECRET = war_env.rules("secret", ranks=3, suits=2, max_battles=3)

# The classes that release 0.2.0 can pickle, beyond those of stored/format_2/.
LATER_PICKLES = {
    "parallel": (
        lambda: started(war_env.parallel_env(SHORT_SECRET, **OLD_DEFAULTS), seed=3),
        probes.play_parallel,
        14,
    ),
    "single_rendered": (
        lambda: made("secret", opponent="3*counter + random", render_mode="ansi", max_battles=12),
        read_rendered,
        5,
    ),
    "vector_of_bytes": (
        lambda: vector(
            "secret", view="cards", dtype="uint8", autoreset_mode="same_step", max_battles=20
        ),
        probes.play_vector,
        9,
    ),
    "rules_with_jokers": (
        lambda: probes.rules_named("jokers"),
        lambda rules: probes.play_game(war_env.Game(rules, 1)),
        0,
    ),
    "event": (
        lambda: war_env.Game("mini", 3).events[-1],
        members("kind battle seat ranks layer"),
        0,
    ),
    "step": (
        lambda: war_env.Batch("mini", 3, **OLD_DEFAULTS).step([1, 2, 3]),
        members("observations masks seats rewards terminated truncated"),
        0,
    ),
    "decoded": (
        lambda: war_env.decode(war_env.Game("mini", 3).observe(0), "mini"),
        members("pot piles pile_sizes"),
        0,
    ),
    "baseline": agent("own_last"),
    "counter": agent("counter:memory=3"),
    "epsilon": agent("counter:epsilon=0.3"),
    "mixture": agent("3*counter + random"),
    "by_phase": agent("counter:capture=random,order=low_first", war_env.rules(prisoners=True)),
    "search": agent("search:rollouts=2,view=open"),
    "trained": agent("trained:temperature=0.5"),
    "expert": agent("expert"),
    "master": agent("master:rollouts=1"),
    "exact": agent("exact", SMALL),
    "solved_agent": agent(lambda: agents.solve(SMALL, cache=False).agent, SMALL),
    "best_response": agent(lambda: agents.best_response(SMALL, "counter"), SMALL),
    "network": agent(stored_agent("format_1", "agent")),
    "lookahead": agent(stored_agent("format_3", "exploiter")),
    "exported": agent(stored_agent("format_2", "agent")),
    "own_policy": agent(probes.Lowest),
    "own_searcher": agent(LastLegal),
    "function_policy": (
        lambda: war_env.FunctionPolicy(highest, "mini", deterministic=True),
        lambda policy: read_agent("mini", agents.load(policy)),
        0,
    ),
    "line": (lambda: agents.solve_deal("mini", "A K J Q / K Q A J"), read_line, 0),
    "expectation": (
        lambda: agents.expectation(SMALL, ["counter", "random"]),
        members("payoffs battles wins draws endless"),
        0,
    ),
    "census": (
        lambda: experiments.census(SMALL, "latest_first"),
        members("deals wins draws cycles cut periods battles longest.battles"),
        0,
    ),
    "game_statistics": (
        lambda: experiments.game_statistics("mini", ["high_first", "low_first"], 50),
        lambda found: [repr(found.outcomes), found.finished, round(found.battles["mean"].value, 6)],
        0,
    ),
    "exploit": (lambda: experiments.exploit(SMALL, "high_first", 200, rollouts=4), read_exploit, 0),
    "figure": (
        lambda: experiments.Figure("first game", 1.2, " s", under=2),
        members("what value unit under met"),
        0,
    ),
    "contest": (
        lambda: experiments.Contest("first game", " s", 1.5, 1.2, ratio=0.8, low=0.7, high=0.9),
        members("what ours theirs ratio low high worse"),
        0,
    ),
    "always_war": (casino.AlwaysWar, read_casino_player, 0),
    "always_surrender": (casino.AlwaysSurrender, read_casino_player, 0),
    "best_choice": (lambda: casino.BestChoice(decks=1), read_casino_player, 0),
    "openspiel_game": (
        small_openspiel_game,
        lambda game: probes.play_openspiel(game.new_initial_state()),
        0,
    ),
    "openspiel_state": (lambda: probes.openspiel_state("secret"), probes.play_openspiel, 30),
    "openspiel_policy": (openspiel_policy, read_openspiel_policy, 0),
    "openspiel_agent": agent(openspiel_agent, TINY_SECRET),
}


def make(name, table=PICKLES):
    maker, play, steps = table[name]
    return used(maker(), play, steps) if steps else maker()


def go_on(name, thing, table=PICKLES):
    return probes.checksum(table[name][1](thing))
