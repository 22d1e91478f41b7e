"""Things to pickle in mid-play, each with a way to see how it goes on."""

import gymnasium

import war_env
from tests.released import probes
from tests.released.probes import OLD_DEFAULTS, Alternating, started
from war_env import agents, experiments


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


def make(name):
    maker, play, steps = PICKLES[name]
    return used(maker(), play, steps) if steps else maker()


def go_on(name, thing):
    return probes.checksum(PICKLES[name][1](thing))
