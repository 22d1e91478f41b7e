"""The JAX env's interface: Pgx's test, resets, deals, bad input, and what importing it loads."""

import collections
import importlib.util
import math
import sys
import typing
from pathlib import Path
from xml.etree import ElementTree

import jax
import jax.numpy as jnp
import numpy as np
import pgx
import pytest
from scipy.stats import chisquare

import war_env
import war_env.jax
from tests.support import SLOW, deck_of, python
from war_env import experiments

MINI = war_env.jax.make("mini")  # one env for many tests, since each compiles anew


def keys(*shape):
    return jax.random.split(jax.random.key(0), shape)


@pytest.mark.parametrize(
    "preset",
    ["mini", *(pytest.param(name, marks=SLOW) for name in war_env.PRESETS if name != "mini")],
)
def test_it_passes_the_api_test_of_pgx(preset, monkeypatch):
    env = MINI if preset == "mini" else war_env.jax.make(preset, max_battles=300)
    # That test takes only the ids of Pgx's own games, and always writes to one path. In Pgx 2.6.0
    # its random player fails on any single game, those of Pgx too.
    api = importlib.import_module("pgx._src.api_test")
    monkeypatch.setattr(api, "EnvId", typing.Literal[env.id])
    act = jax.jit(lambda key, mask: jax.random.categorical(key, jnp.where(mask, 0, -jnp.inf)))
    monkeypatch.setattr(api, "act_randomly", act)
    monkeypatch.setattr("war_env.support.files.write_text", lambda _, text: drawn.append(text))
    drawn = []
    pgx.api_test(env, num=2)
    assert [ElementTree.fromstring(text).tag[-3:] for text in drawn] == ["svg", "svg"]


def test_auto_reset_under_scan_and_two_vmaps_gives_the_states_of_pgxs_own():
    from pgx.experimental import auto_reset as pgx_auto_reset

    def play(state, key):
        state = ours(state, jax.random.randint(key, (), 0, MINI.num_actions), key)
        return state, state

    def games(key):
        return jax.lax.scan(play, MINI.init(key), jax.random.split(key, 30))[1]

    assert not jax.config.jax_enable_x64
    ours, theirs = (own(MINI.step, MINI.init) for own in (war_env.jax.auto_reset, pgx_auto_reset))
    states = jax.device_get(jax.jit(jax.vmap(jax.vmap(games)))(keys(2, 20)))
    assert states.terminated.sum(1).max() > 2  # so some steps have several chunks of resets
    assert states.illegal[states.terminated].any()
    theirs = jax.jit(theirs)
    for row in (0, 7, 19):
        own = [jax.tree.map(lambda leaf, at=(1, row, t): leaf[at], states) for t in range(30)]
        step_keys = jax.random.split(keys(2, 20)[1, row], 30)
        for before, after, key in zip(own, own[1:], step_keys[1:], strict=False):
            expected = theirs(before, jax.random.randint(key, (), 0, MINI.num_actions), key)
            expected = expected.replace(_illegal=after.illegal)  # which Pgx does not keep
            jax.tree.map(np.testing.assert_array_equal, after, expected)


@pytest.mark.parametrize(
    ("fields", "deals"),
    [
        ({"ranks": 3, "suits": 2}, math.factorial(6) // 2**3),
        ({"ranks": 3, "suits": 2, "split": "colours"}, math.factorial(3) ** 2),
        ({"ranks": 4, "suits": 1, "players": 3}, math.factorial(4)),
        ({"ranks": 2, "suits": 1, "jokers": 2, "players": 3, "leftovers": "dealt"}, 12),
    ],
)
def test_every_deal_is_equally_likely(fields, deals):
    from war_env.jax.game import shuffled_piles

    rules = war_env.rules(**fields)
    piles = np.asarray(jax.jit(jax.vmap(lambda key: shuffled_piles(rules, key)))(keys(20_000)))
    sizes = [len(pile) for pile in war_env.Game(rules).state.start.piles(0)]
    assert ((piles > 0).sum(2) == sizes).all()
    counts = collections.Counter(tuple(deal[deal > 0].tolist()) for deal in piles)
    assert all(collections.Counter(deal) <= collections.Counter(deck_of(rules)) for deal in counts)
    assert len(counts) == deals
    assert chisquare([*counts.values()]).pvalue > 0.001


@pytest.mark.parametrize(
    ("action", "played"),
    [(2, 2), (4, 4), (0, 2), (3, 2), (5, 4), (-1, 2), (2**31 - 1, 4), (-(2**31), 2), (260, 4)],
)
def test_an_illegal_action_plays_the_nearest_legal_one_and_is_flagged(action, played):
    state = MINI.step(MINI.init(None, deal=[[4, 1, 1], [2, 3, 3]]), action)
    piles = war_env.decode(MINI.observe(state, 0), "mini", "cards").piles
    assert piles[0, :3].tolist() == [0, played, 6 - played]
    assert state.illegal == (action != played)


def test_a_deal_may_be_lists_text_or_a_padded_array():
    lists = MINI.init(None, deal=[[4, 1], [2]])
    for deal in ("A J / Q", np.array([[4, 1, 0], [2, 0, 0]]), jnp.array([[4, 1], [2, 0]])):
        jax.tree.map(np.testing.assert_array_equal, MINI.init(None, deal=deal), lists)


def test_the_picture_shows_only_the_cards_that_are_known():
    MINI.step(MINI.init(None, deal=[[4, 1, 1], [2, 3, 3]]), 4).save_svg("game.svg")
    lines = [text.text for text in ElementTree.parse("game.svg").iter() if text.text]
    assert lines == ["Seat 1 is to order. Pot: J K", "Seat 0: ? A Q", "Seat 1: ?"]


def test_it_takes_the_settings_of_a_task():
    env = war_env.jax.make(**experiments.task("memory").env_settings)
    theirs = war_env.env(**experiments.task("memory").env_settings)
    assert env.observation_shape == theirs.observation_space("player_0")["observation"].shape
    assert (env.id, env.version, env.terminal_cut) == ("war/Classic-v0", "v0", True)
    assert war_env.jax.make("peace", players=5).id == "war/Peace-v0 (players=5)"


@pytest.mark.parametrize(
    "settings",
    [
        *({"view": view} for view in ("counting", "open")),
        *({"out_of_cards": "borrow"}, {"war_players": "tied"}, {"winnings": "reshuffle"}),
        *({"strict": True}, {"render_mode": "ansi"}, {"stream": "validation"}),
    ],
    ids=str,
)
def test_what_it_lacks_is_refused_with_the_env_that_has_it(settings):
    with pytest.raises(ValueError, match=f"lacks {next(iter(settings))}.*; war_env.env has it"):
        war_env.jax.make(**settings)
    war_env.env(**settings).reset()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: war_env.jax.make("clasic"), "Did you mean 'classic'"),
        (lambda _: war_env.jax.make(histroy=4), "Did you mean 'history'"),
        (lambda _: war_env.jax.make(reward="dense"), "unknown reward"),
        (lambda _: war_env.jax.make(players=9), "players must be"),
        (lambda _: war_env.jax.make(view="table", dtype="uint8"), "needs view='cards'"),
        (lambda _: MINI.init(None), "key must be one JAX random key"),
        (lambda _: MINI.init(0), "key must be one JAX random key"),
        (lambda _: MINI.init(keys(3)), "key must be one JAX random key"),
        (lambda _: MINI.init(None, deal=[[4, 4], [4]]), "only 2|has 2"),
        (lambda _: MINI.init(None, deal=np.array([[4, 0, 1], [2, 0, 0]])), "0"),
        (lambda _: jax.jit(MINI.init)(None, jnp.ones((3, 2), int)), "must have 2 rows"),
        (lambda state: MINI.step(state, 2.0), "action must be one integer"),
        (lambda state: MINI.step(state, jnp.arange(2)), "action must be one integer"),
        (lambda state: MINI.step(jax.tree.map(lambda leaf: leaf[None], state), 2), "jax.vmap"),
        (lambda state: war_env.jax.make("classic").step(state, 2), "env with other rules"),
        (lambda state: MINI.observe(state, 2), "player_id must be a whole number from 0 to 1"),
        (lambda state: state.save_svg("notes.txt"), "must end in .svg"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(MINI.init(None, deal=[[4, 1], [2, 3]]))
    assert not list(Path().iterdir())


def test_war_env_loads_no_jax_and_the_jax_env_no_numba_or_pgx():
    code = """
import sys, war_env
print("jax" in sys.modules)
import jax, war_env.jax
env = war_env.jax.make("mini")
state = jax.eval_shape(lambda key: env.step(env.init(key, deal="A J / Q"), 2), jax.random.key(0))
war_env.decode([0.0] * state.observation.size, "mini", "cards")
print([name for name in ("numba", "llvmlite", "pgx", "flax") if name in sys.modules])
"""
    assert python(code).split() == ["False", "[]"]


def test_without_the_extra_one_line_says_what_to_install(monkeypatch):
    spec = importlib.util.find_spec("war_env.jax")
    monkeypatch.setitem(sys.modules, "jax", None)
    with pytest.raises(ImportError, match=r"^this needs jax, from the 'jax' extra: run pip .*$"):
        spec.loader.exec_module(importlib.util.module_from_spec(spec))
