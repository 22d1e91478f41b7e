"""Checksums of what a release does, through public names alone, so that any version can run them.

`record.py` stores them, and the tests beside it hold later versions to what was stored. Stored
pickles name the two policies here.
"""

import functools
import zlib

import gymnasium
import numpy as np

import war_env
from war_env import agents, experiments

PRESETS = [
    *("classic", "three_cards", "prisoners", "peace", "automatic", "underdog"),
    *("bettelmann", "tod_und_leben", "three_player", "four_player", "mini"),
]
HOUSE_RULES = {
    "last_card": {"face_down": 3, "out_of_cards": "last_card"},
    "restart": {"players": 3, "face_down": 2, "out_of_cards": "restart"},
    "borrow": {"players": 4, "out_of_cards": "borrow", "war_players": "tied"},
    "draw": {"ranks": 5, "out_of_cards": "draw", "split": "colours"},
    "reshuffle": {"winnings": "reshuffle", "prisoners": True, "low_wins": True},
    "wide": {"ranks": 20, "suits": 5, "face_down": 0, "max_battles": 900},
}
# What release 0.2.0 added.
LATER_PRESETS = ["secret", "pyanitsa"]
LATER_HOUSE_RULES = {
    "jokers": {"players": 3, "jokers": 2, "leftovers": "dealt", "out_of_cards": "short_war"},
    "most_cards": {"at_limit": "most_cards", "max_battles": 30, "weakest_beats_strongest": True},
    "secret_prisoners": {"players": 3, "ranks": 6, "prisoners": True, "secret_order": True},
}
# The defaults of the envs and of `Batch` up to release 0.2.0. `sb3_vec_env` had others.
OLD_DEFAULTS = {"stream": "evaluation", "terminal_cut": False}
OLD_SB3_DEFAULTS = {"stream": "training", "terminal_cut": True}
COMPILED = [
    *("random", "high_first", "low_first", "seat_order", "own_first", "own_last"),
    *("latest_first", "hoarder", "counter", "counter:memory=3"),
]
COMPOSED = [
    *("counter:epsilon=0.3", "high_first:epsilon=0.1", "3*counter + random"),
    *("high_first + low_first + own_last", "hoarder:order=low_first"),
    "counter:memory=4,play=hoarder,capture=random",
]
# With how many games of each are played.
WITH_NETWORKS = {
    **dict.fromkeys(["trained", "trained:epsilon=0.2", "trained:temperature=0.5"], 4),
    **dict.fromkeys(["trained:capture=random,order=counter", "trained + 2*counter"], 4),
    **dict.fromkeys(["expert", "expert:epsilon=0.3"], 2),
    **dict.fromkeys(["master", "master:rollouts=1,epsilon=0.15"], 1),
}
VIEWS = {
    **{view: {"view": view} for view in ("table", "counting", "open")},
    "cards": {"view": "cards", "history": 3},
    "bytes": {"view": "cards", "dtype": "uint8"},
}
LATER_SETTINGS = {
    "cards": {"view": "cards", "stream": "training", "max_battles": 20, "terminal_cut": True},
    "history": {"history": 6, "reward": "cards", "max_battles": 20},
}
SETTINGS = {
    "plain": {},
    "table": {"view": "table", "history": 5, "reward": "cards", "max_battles": 40},
    "open": {"view": "open", "stream": "validation", "max_battles": 25},
}


class Lowest:
    deterministic = True

    def act(self, observations, masks):
        return masks.argmax(axis=1)


class Alternating:
    """Its lowest and its highest action by turns, within each game."""

    stateful = True

    def __init__(self):
        self.asked = {}

    def act(self, observations, masks, episodes):
        actions = []
        for episode, mask in zip(episodes.tolist(), masks, strict=True):
            self.asked[episode] = self.asked.get(episode, 0) + 1
            actions.append(np.flatnonzero(mask)[-(self.asked[episode] % 2)])
        return np.array(actions)

    def forget(self, episodes):
        for episode in episodes.tolist():
            del self.asked[episode]


def checksum(parts):
    total = 0
    for part in parts:
        array = np.asarray(part)
        numbers = array if array.dtype.kind == "U" else array.astype("<f8") + 0.0
        total = zlib.crc32(repr(array.shape).encode() + numbers.tobytes(), total)
    return f"{total:08x}"


def rules_named(name):
    fields = (HOUSE_RULES | LATER_HOUSE_RULES).get(name)
    return war_env.rules(**fields) if fields else war_env.rules(name)


def pick(masks, step):
    """A legal action that varies from step to step, and now and then one that may not be."""
    masks = np.asarray(masks)
    scores = (np.arange(masks.shape[-1]) * (step + 3) * 7 + step) % 11 + 1.0
    return (scores * (masks + (step % 17 == 16))).argmax(axis=-1)


# Each of these yields what it sees, from wherever its subject stands.


def read_results(results):
    yield from (results.payoffs, results.outcome, results.battles, results.wars, results.period)


def play_game(game, steps=60):
    for step in range(steps):
        for view in ("table", "counting", "open"):
            yield game.observe(step % game.rules.players, view, history=3)
        yield repr([game.piles, game.won, game.prisoners, game.pot, game.winners, game.payoffs])
        yield repr([(e.kind, e.battle, e.seat, e.ranks, e.layer) for e in game.events])
        if game.over:
            return
        game.apply(game.legal_actions()[step % len(game.legal_actions())])


def play_batch(batch, steps=60):
    masks = batch.observe()[1]
    for step in range(steps):
        _, masks, _, _, terminated, truncated = result = batch.step(pick(masks, step))
        yield from (*result[:6], batch.illegal, batch.final_observations(terminated | truncated))


def play_aec(env, steps=150):
    for step in range(steps):
        if not env.agents:
            env.reset()
        seen, reward, terminated, truncated, info = env.last()
        yield from (env.agent_selection, seen["observation"], seen["action_mask"], env.state())
        yield [reward, terminated, truncated, info["illegal"], info["out"]]
        env.step(None if terminated or truncated else int(pick(seen["action_mask"], step)))


def play_parallel(env, steps=60):
    """Its first action is the lowest, which is replaced where it is illegal."""
    actions = dict.fromkeys(env.agents, 0)
    for step in range(steps):
        seen, *ends, infos = env.step(actions)
        for agent, own in sorted(seen.items()):
            yield from (agent, own["observation"], own["action_mask"])
            yield [*(end[agent] for end in ends), infos[agent]["illegal"]]
        if not env.agents:
            seen = env.reset()[0]
        actions = {agent: int(pick(seen[agent]["action_mask"], step)) for agent in env.agents}


def play_single(env, steps=150):
    for step in range(steps):
        action = int(pick(env.unwrapped.action_masks(), step))
        seen, reward, terminated, truncated, info = env.step(action)
        yield from (seen, [reward, terminated, truncated], info["action_mask"])
        yield [info.get(key, -1) for key in ("illegal", "seat", "hands")]
        if terminated or truncated:
            yield env.reset()[0]


def play_vector(envs, steps=60):
    """Up to 0.2.0, an illegal last action was also marked in the info of the next game."""
    for step in range(steps):
        *result, infos = envs.step(pick(envs.unwrapped.action_masks(), step))
        illegal = infos["illegal"] | infos.get("final_info", infos)["illegal"]
        yield from (*result, infos["action_mask"], illegal, infos["seat"])
        if "final_obs" in infos:
            yield np.stack(infos["final_obs"][infos["_final_obs"]])
            yield from (infos["final_info"][key] for key in ("action_mask", "illegal", "seat"))


def play_sb3(envs, steps=60):
    """`TimeLimit.truncated` is left out: the first release set it where it must not be."""
    for step in range(steps):
        *result, infos = envs.step(pick(np.stack(envs.env_method("action_masks")), step))
        yield from (*result, [info["illegal"] for info in infos])
        for info in infos:
            if "episode" in info:
                yield from (info["terminal_observation"], [info["episode"][k] for k in "rl"])


def play_openspiel(state, steps=120):
    for step in range(steps):
        yield state.returns()
        if state.is_terminal():
            return
        if state.is_chance_node():
            yield state.chance_outcomes()
        else:
            yield from (state.observation_tensor(), state.information_state_string())
        state.apply_action(state.legal_actions()[step * 5 % len(state.legal_actions())])


# The probes.


def whole_games(name, agent, games=24):
    """In every seat, and in the last one among `random`."""
    rules = rules_named(name)
    for table in (agent, [*["random"] * (rules.players - 1), agent]):
        yield from read_results(war_env.simulate(rules, table, games, seed=7, first=3))


def started(env, **options):
    env.reset(**options)
    return env


def env_id(preset):
    return f"war/{preset.title().replace('_', '')}-v0"


def through_interface(interface, preset, options, opponent):
    rules = {key: value for key, value in options.items() if key == "max_battles"}
    options = (OLD_SB3_DEFAULTS if interface == "sb3" else OLD_DEFAULTS) | options
    if interface == "aec":
        return play_aec(started(war_env.env(preset, **options), seed=5))
    if interface == "parallel":
        return play_parallel(started(war_env.parallel_env(preset, **options), seed=5))
    options = {**options, "opponent": opponent}
    if interface == "single":
        return play_single(started(gymnasium.make(env_id(preset), **options), seed=5))
    if interface in ("next_step", "same_step"):
        envs = gymnasium.make_vec(env_id(preset), 6, autoreset_mode=interface, **options)
        return play_vector(started(envs, seed=5))
    if interface == "sb3":
        return play_sb3(started(war_env.sb3_vec_env(preset, 6, seed=5, **options)))
    options = {key: value for key, value in options.items() if key not in rules}
    options["opponent"] = opponent if interface == "batch" else None
    return play_batch(war_env.Batch(war_env.rules(preset, **rules), 6, 5, **options))


def openspiel_state(preset):
    import pyspiel

    import war_env.envs.openspiel  # noqa: F401

    return pyspiel.load_game(f"war_{preset}").new_initial_state()


def casino(**options):
    """Up to 0.2.0 this was its only stream, and it had no such keyword."""
    env = gymnasium.make("war/Casino-v0", stream="evaluation", **options)
    return play_single(started(env, seed=5), 400)


def replayed_by(agent, preset, steps=12):
    """An agent's choices through `decide`."""
    agent, game = agents.load(agent), war_env.Game(preset, 2)
    for _ in range(steps):
        if not game.over:
            yield (action := agent.decide(game))
            game.apply(action)


def game_probes():
    for name in [*PRESETS, *HOUSE_RULES]:
        for agent in COMPILED:
            yield f"{name} {agent}", functools.partial(whole_games, name, agent)
        slow = ["search", "search:rollouts=1,view=open", "counter:capture=random,order=low_first"]
        for agent in slow + ["trained"] * (name in PRESETS):
            games = 2 if "search" in agent else 6
            yield f"{name} {agent}", functools.partial(whole_games, name, agent, games)
    for agent in ("exact", "exact:view=open"):
        yield f"mini {agent}", functools.partial(whole_games, "mini", agent)


def interface_probes():
    interfaces = ("aec", "single", "next_step", "same_step", "sb3", "batch", "self_play")
    for preset in PRESETS:
        for interface in interfaces:
            opponents = ("random", "counter", "trained")
            for (name, options), opponent in zip(SETTINGS.items(), opponents, strict=True):
                probe = functools.partial(through_interface, interface, preset, options, opponent)
                yield f"{interface} {preset} {name}", probe
        # The first release ended the German games without a decision, which broke rl_environment.
        if war_env.rules(preset).has_decisions:
            yield f"openspiel {preset}", lambda p=preset: play_openspiel(openspiel_state(p))
    for name in [*PRESETS, *HOUSE_RULES]:
        yield f"game {name}", lambda name=name: play_game(war_env.Game(rules_named(name), 5))
    for interface in ("single", "next_step", "sb3", "batch"):
        for policy in (Lowest, Alternating):
            yield (
                f"{interface} mini {policy.__name__}",
                lambda interface=interface, policy=policy: through_interface(
                    interface, "mini", {}, policy()
                ),
            )
    yield "casino plain", casino
    yield "casino table", functools.partial(casino, decks=1, tie_bonus=True, view="table")


def short_games(name, agent, games):
    """As `whole_games`, for agents that are too slow for long games."""
    rules = war_env.rules(rules_named(name), max_battles=40)
    for table in (agent, [*["random"] * (rules.players - 1), agent]):
        results = war_env.simulate(rules, table, games, seed=7, first=3, stream="evaluation")
        yield from (*read_results(results), results.cards)


def later_game_probes():
    """The agents, settings and rules that `game_probes` lacks. No draw is nested in another."""
    later = [*LATER_PRESETS, *LATER_HOUSE_RULES]
    for name in later:
        for agent in COMPILED:
            yield f"{name} {agent}", functools.partial(whole_games, name, agent)
        for agent in ["search", "search:rollouts=1,view=open"]:
            yield f"{name} {agent}", functools.partial(short_games, name, agent, 2)
    for name in [*PRESETS, *later]:
        for agent in COMPOSED:
            yield f"{name} {agent}", functools.partial(short_games, name, agent, 8)
    for name in [*PRESETS, *LATER_PRESETS]:
        if rules_named(name).has_decisions:
            for agent, games in WITH_NETWORKS.items():
                yield f"{name} {agent}", functools.partial(short_games, name, agent, games)
    for agent in ("trained:any_rules=true", "expert:any_rules=true", "master:any_rules=true"):
        yield f"last_card {agent}", functools.partial(short_games, "last_card", agent, 2)
    for agent in ("exact:epsilon=0.2", "exact + counter", "search:rollouts=2,play=hoarder"):
        yield f"mini {agent}", functools.partial(whole_games, "mini", agent, 12)


def through_vector_env(rules, **options):
    options = OLD_DEFAULTS | {"opponent": "counter"} | options
    envs = gymnasium.make_vec("war/Classic-v0", 8, preset=rules, **options)
    return play_vector(started(envs, seed=5))


def through_task(task):
    options = OLD_DEFAULTS | experiments.task(task).env_settings
    envs = gymnasium.make_vec("war/Classic-v0", 8, opponent="counter", **options)
    return play_vector(started(envs, seed=5), 150)


def later_interface_probes():
    """The envs, views and rules that `interface_probes` lacks."""
    for name in [*PRESETS, *HOUSE_RULES, *LATER_PRESETS, *LATER_HOUSE_RULES]:
        rules = rules_named(name)
        for view, options in VIEWS.items():
            yield f"vector {name} {view}", functools.partial(through_vector_env, rules, **options)
    for name in [*LATER_PRESETS, *LATER_HOUSE_RULES]:
        yield f"game {name}", lambda name=name: play_game(war_env.Game(rules_named(name), 5))
    for task in ("classic", "cards", "memory", "secret", "prisoners", "transfer"):
        yield f"task {task}-v1", functools.partial(through_task, f"{task}-v1")
    for preset in ["classic", "prisoners", "bettelmann", *LATER_PRESETS]:
        for interface in ("aec", "parallel", "single", "same_step", "sb3", "batch", "self_play"):
            for name, options in LATER_SETTINGS.items():
                probe = functools.partial(
                    through_interface, interface, preset, options, "3*counter + random"
                )
                yield f"{interface} {preset} {name}", probe
    for preset in LATER_PRESETS:
        yield f"openspiel {preset}", lambda p=preset: play_openspiel(openspiel_state(p))


# Those that were first recorded with release 0.1.0, and with 0.2.0.
PROBES = {"games": dict(game_probes()), "doors": dict(interface_probes())}
LATER_PROBES = {"games": dict(later_game_probes()), "doors": dict(later_interface_probes())}
