"""Pgx's interface around the game: `make`, `Env`, `State` and `auto_reset`."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from war_env import ruleset
from war_env.choices import REWARD_NAMES
from war_env.engine.state import OVER
from war_env.game.deals import read_deal
from war_env.jax import game as war
from war_env.jax import svg, views
from war_env.jax.batching import update_if
from war_env.observation import Layout, layout
from war_env.ruleset import Rules
from war_env.support import checks, files

# The shares of a batch that are played on together after a war, and dealt again together.
_WAR_SHARE, _RESET_SHARE = 1 / 10, 1 / 200
_ELSEWHERE = "war_env.env has it, as do the Gymnasium envs and war_env.Batch"


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State:
    """A game at a decision or at its end, as an immutable tree of arrays.

    The fields that start with an underscore hold the hidden cards, and are not for agents.

    Attributes:
        current_player: The seat that is to decide, as int32. It is 0 once the game is over.
        observation: What that seat sees; `war_env.decode` names its fields.
        legal_action_mask: A bool for each action. As in Pgx, all are true once the game has ended.
        rewards: What the last step has paid to each seat, as float32.
        terminated: Whether the game has ended.
        truncated: Whether it was cut short at `max_battles`.

    Example:
        >>> import jax, war_env.jax
        >>> state = war_env.jax.make("mini").init(None, deal=[[4, 1], [2, 3]])
        >>> int(state.current_player), state.legal_action_mask.nonzero()[0].tolist()
        (0, [2, 4])
    """

    current_player: Array
    observation: Array
    legal_action_mask: Array
    rewards: Array
    terminated: Array
    truncated: Array
    _illegal: Array  # Pgx allows no further public field
    _step_count: Array
    _first_standings: Any  # under reward="cards"
    _game: war.Game
    _rules: Rules = dataclasses.field(metadata={"static": True})

    @property
    def illegal(self) -> Array:
        """Whether the last action was illegal, so that the nearest legal one was played."""
        return self._illegal

    @property
    def env_id(self) -> str:
        """The `id` of its env."""
        return _id_of(self._rules)

    def replace(self, **fields: Any) -> "State":
        """Return a copy with other values for some `fields`."""
        return dataclasses.replace(self, **fields)

    def to_svg(self) -> str:
        """Return a picture of the cards that the seat to decide knows; of a batch, 16 games."""
        return svg.to_svg(self._rules, self._game)

    def save_svg(self, filename: files.PathLike) -> None:
        """Write that picture to `filename`, which must end in ".svg"."""
        if not str(filename).endswith(".svg"):
            raise ValueError(f"filename must end in .svg, and {filename} does not")
        files.write_text(filename, self.to_svg())


@dataclasses.dataclass(frozen=True)
class Env:
    """War for one game, as pure functions. `make` gives one, and `jax.vmap` steps many games.

    An action is a rank: the card of the pot that goes under the pile next, the prisoner to take,
    or the prisoner to play. Action 0 takes no prisoner, or plays the top of the pile. A step plays
    on to the next real decision, whoever has it. The rewards of a game add up to its payoffs, +1
    and -1 for two players. A game that is cut short at `max_battles` pays like a draw.

    Attributes:
        layout: Which number of an observation means what, with the `rules` and the `view`.
        reward, terminal_cut: As they were given to `make`.

    Example:
        >>> import jax, war_env.jax
        >>> env = war_env.jax.make("mini")
        >>> env.id, env.num_players, env.num_actions, env.observation_shape
        ('war/Mini-v0', 2, 5, (77,))
    """

    layout: Layout
    reward: str
    terminal_cut: bool | None

    def __repr__(self) -> str:
        return f"<JAX env {self.id}, view {self.layout.view}>"

    @property
    def rules(self) -> Rules:
        """The `Rules` that it plays."""
        return self.layout.rules

    @property
    def id(self) -> str:
        """The id of the nearest preset, followed by the rule fields that differ from it."""
        return _id_of(self.rules)

    @property
    def version(self) -> str:
        """The version in the `id`, which changes with the rules, observations or rewards."""
        return ruleset.env_id("classic").rpartition("-")[2]

    @property
    def num_players(self) -> int:
        """The number of seats."""
        return self.rules.players

    @property
    def num_actions(self) -> int:
        """One for each rank, and action 0."""
        return self.layout.actions

    @property
    def observation_shape(self) -> tuple[int]:
        """The shape of one observation."""
        return (self.layout.size,)

    def init(self, key: Array | None, deal: Any = None) -> State:
        """Return a new game at its first decision.

        A game that is over before anyone has a choice takes one step, in which only action 0 is
        legal, to deliver its rewards.

        Args:
            key: A JAX random key, which shuffles the deck.
            deal: Replaces the shuffle. It is what `war_env.read_deal` takes, or an array with a row
                of ranks for each seat, from the top, that ends in zeros where a pile is shorter.
                The ranks of a deal that `jit` or `vmap` traces cannot be checked.
        """
        if deal is None:
            return self._start(war.shuffled_piles(self.rules, _one_key(key)))
        return self._start(_piles_of(self.rules, deal))

    @functools.partial(jax.jit, static_argnums=0)
    def _start(self, piles: Array) -> State:
        game = war.play_on(self.rules, war.new_game(self.rules, piles, self.layout.history))
        false = jnp.bool_(False)
        return State(
            current_player=game.player.astype(jnp.int32),
            observation=views.observe(self.layout, game, game.player),
            legal_action_mask=war.legal_actions(self.rules, game),
            rewards=jnp.zeros(self.num_players, jnp.float32),
            terminated=false,
            truncated=false,
            _illegal=false,
            _step_count=jnp.int32(0),
            _first_standings=self._standings(game) if self.reward == "cards" else None,
            _game=game,
            _rules=self.rules,
        )

    @functools.partial(jax.jit, static_argnums=0)
    def step(self, state: State, action: Array, key: Array | None = None) -> State:
        """Take an action, and play on to the next real decision or to the end.

        Args:
            state: If its game has ended, it is returned with rewards of zero.
            action: An integer. In place of an illegal one, also one outside the action space, the
                nearest legal one is played (the lower of two), and `illegal` is set.
            key: Taken as in Pgx, and not needed, since only the deal is random.
        """
        self._check(state)
        rules, has_ended = self.rules, state.terminated | state.truncated
        legal = _nearest_legal(state.legal_action_mask, _integer("action", action))
        game = war.advance(rules, war.act(rules, state._game, legal.astype(state._game.pot.dtype)))
        play_on = functools.partial(war.play_on, rules)
        game = update_if(war.can_advance(rules, game), play_on, game, share=_WAR_SHARE)

        is_over, is_cut = game.phase == OVER, war.is_cut(rules, game)
        rewards = jnp.where(is_over, _scaled(game.sharers), 0)
        if self.reward == "cards":
            rewards += jnp.where(is_over, state._first_standings, self._standings(game))
            rewards -= self._standings(state._game)
        return state.replace(
            current_player=game.player.astype(jnp.int32),
            observation=views.observe(self.layout, game, game.player),
            legal_action_mask=war.legal_actions(rules, game) | is_over,
            rewards=jnp.where(has_ended, 0, rewards),
            terminated=is_over & ~(is_cut & (self.terminal_cut is False)),
            truncated=is_cut & (self.terminal_cut is not True),
            _illegal=legal != action,
            _step_count=state._step_count + ~has_ended,
            _game=game,
        )

    def observe(self, state: State, player_id: Any = None) -> Array:
        """Return what a seat sees of a `state`: the seat `player_id`, or else the one to decide."""
        seat = self._seat(state, player_id)
        return views.observe(self.layout, views.conceal_order(self.rules, state._game, seat), seat)

    def resample(self, state: State, key: Array, player_id: Any = None) -> State:
        """Return a state that a seat cannot tell from this one, for a search that does not peek.

        Unseen cards, those out of play too, and rivals' packets are shuffled. Secret picks are
        drawn evenly, and a rival's unfinished secret order starts again. The result depends only
        on the key and on what a perfect memory in that seat knows, whatever the env's view.

        Args:
            state: The true state.
            key: A JAX random key, which picks one of the states that fit.
            player_id: The seat whose knowledge is kept, by default the one that is to decide.
        """
        seat = self._seat(state, player_id)
        game = views.resample(self.layout, state._game, seat, _one_key(key))
        has_ended = state.terminated | state.truncated
        return state.replace(
            observation=views.observe(self.layout, game, game.player),
            legal_action_mask=war.legal_actions(self.rules, game) | has_ended,
            # These would tell how many steps a rival's secret order has taken.
            rewards=jnp.where(has_ended, state.rewards, 0),
            _illegal=jnp.bool_(False),
            _step_count=jnp.int32(0),
            _game=game,
        )

    def _standings(self, game: war.Game) -> Array:
        return _scaled(war.cards_of(self.rules, game))

    def _seat(self, state: State, player_id: Any) -> Array:
        self._check(state)
        if player_id is None:
            return state._game.player
        if not isinstance(player_id, jax.core.Tracer):
            checks.whole_number(
                "player_id", np.asarray(player_id).tolist(), 0, self.num_players - 1
            )
        return _integer("player_id", player_id).astype(state._game.player.dtype)

    def _check(self, state: State) -> None:
        checks.instance_of("state", state, State)
        if state.terminated.ndim:
            raise ValueError("an env's functions take one game; give a batch to their jax.vmap")
        made_by = state._rules, state.observation.shape, state._first_standings is not None
        if made_by != (self.rules, self.observation_shape, self.reward == "cards"):
            raise ValueError("this state comes from an env with other rules, view or reward")


def _id_of(rules: Rules) -> str:
    preset, space, changes = ruleset.describe(rules).partition(" ")
    return ruleset.env_id(preset) + space + changes


def _integer(name: str, value: Any) -> Array:
    value = jnp.asarray(value)
    if value.shape or not jnp.issubdtype(value.dtype, jnp.integer):
        raise ValueError(f"{name} must be one integer, not {value.dtype} of shape {value.shape}")
    return value


def _one_key(key: Any) -> Array:
    try:
        if jax.random.key_data(key).ndim == 1:
            return key
    except TypeError:
        pass
    raise ValueError("key must be one JAX random key, such as jax.random.key(0)")


def _piles_of(rules: Rules, deal: Any) -> Array:
    if not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(deal)):
        if isinstance(deal, Array | np.ndarray) and deal.ndim == 2:
            deal = [np.trim_zeros(pile, "b").tolist() for pile in np.asarray(deal)]
        deal = read_deal(deal, rules)
    piles, deck = [jnp.asarray(pile) for pile in deal], rules.deck_size
    if len(piles) != rules.players or not all(
        pile.ndim == 1 and len(pile) <= deck and jnp.issubdtype(pile.dtype, jnp.integer)
        for pile in piles
    ):
        raise ValueError(f"a deal must have {rules.players} rows of at most {deck} whole numbers")
    return jnp.stack([jnp.pad(pile, (0, deck - len(pile))) for pile in piles])


def _nearest_legal(mask: Array, action: Array) -> Array:
    actions, stride = np.arange(len(mask), dtype=np.int16), 128
    distances = abs(actions - action.clip(0, len(mask) - 1).astype(jnp.int16))
    return jnp.where(mask, distances * stride + actions, stride**2).min() & (stride - 1)


def _scaled(parts: Array) -> Array:
    """Scale each seat's part of a whole, so that all of it is 1 and the seats sum to 0."""
    whole = parts.sum().astype(jnp.float32)
    return (len(parts) * parts.astype(jnp.float32) - whole) / (whole.clip(1) * (len(parts) - 1))


def make(
    preset: str | Rules = "classic",
    view: str = "cards",
    *,
    history: int = 0,
    reward: str = "sparse",
    dtype: Any = "float32",
    terminal_cut: bool | None = None,
    stream: str = "training",
    **rule_overrides: Any,
) -> Env:
    """Return War as an `Env` of pure JAX functions, with the interface of Pgx.

    Args:
        preset: A name from `war_env.PRESETS`, or `Rules`.
        view: "table" is what lies on the table, and "cards" adds all that a perfect memory knows.
        history: Adds the last so many cards put under any pile to the observation; at most 128.
        reward: "sparse" pays at the end. "cards" pays for each card on the way, to the same sum.
        dtype: "float32" shows shares from 0 to 1. "uint8", under "cards", shows whole numbers.
        terminal_cut: A game that reaches `max_battles` is both terminated and truncated. True
            reports it only as terminated, and False only as truncated.
        stream: Only "training", as in a task's `env_settings`. Deals come from your keys, and have
            nothing to do with those of an evaluation.
        **rule_overrides: Fields of `Rules`. `war_players` and `out_of_cards` must keep their
            defaults, and `winnings` cannot be "reshuffle".

    Example:
        >>> import jax, war_env.jax
        >>> env = war_env.jax.make("mini")
        >>> state = env.init(None, deal=[[4, 1], [2, 3]])
        >>> state = env.step(state, 4)
        >>> int(state.current_player), bool(state.illegal)
        (1, False)
    """
    for name in sorted(rule_overrides.keys() - ruleset.FIELDS):
        if name in ("strict", "render_mode"):
            raise ValueError(f"the JAX env lacks {name}; war_env.env has it")
        known = [*checks.keywords_of(make), *ruleset.FIELDS]
        raise ruleset.UnknownFieldError(checks.unknown("keyword", name, known))
    rules = ruleset.rules(preset, **rule_overrides)
    for name, value in ruleset.differences(rules).items():
        if name not in war.FIELDS and (name, value) != ("winnings", "aside"):
            raise ValueError(f"the JAX env lacks {name}={value!r}; {_ELSEWHERE}")
    seen = layout(rules, view, history, dtype)
    if seen.view not in views.VIEWS:
        raise ValueError(f"the JAX env lacks view={seen.view!r}; {_ELSEWHERE}")
    if stream != "training":
        raise ValueError(f"the JAX env deals from keys, and lacks stream={stream!r}; {_ELSEWHERE}")
    if terminal_cut is not None:
        terminal_cut = checks.flag("terminal_cut", terminal_cut)
    return Env(seen, checks.one_of("reward", reward, REWARD_NAMES), terminal_cut)


def auto_reset(
    step_fn: Callable[..., State], init_fn: Callable[[Array], State]
) -> Callable[[State, Array, Array], State]:
    """Return a `step(state, action, key)` that deals a new game whenever one ends.

    The state that it then returns has the new game's observation, mask and player, and the old
    game's `rewards`, `terminated`, `truncated` and `illegal`. Pgx's `auto_reset` gives the same
    states, but is slower under `vmap`, where it shuffles a deck for every game in every step.

    Args:
        step_fn: An env's `step`.
        init_fn: Its `init`, or any function from a key to a new `State`.

    Example:
        >>> import jax, war_env.jax
        >>> env = war_env.jax.make("mini")
        >>> step = war_env.jax.auto_reset(env.step, env.init)
        >>> state = step(env.init(None, deal=[[4], [2]]), 4, jax.random.key(0))
        >>> bool(state.terminated), state.rewards.tolist()
        (True, [1.0, -1.0])
    """

    def start_again(state: State, key: Array) -> State:
        kept = ("rewards", "terminated", "truncated", "_illegal")
        fresh = init_fn(jax.random.split(key)[1])
        return fresh.replace(**{name: getattr(state, name) for name in kept})

    def step(state: State, action: Array, key: Array) -> State:
        false = jnp.zeros_like(state.terminated)
        state = state.replace(terminated=false, truncated=false)
        state = step_fn(state, action, jax.random.split(key)[0])
        has_ended = state.terminated | state.truncated
        return update_if(has_ended, start_again, state, key, share=_RESET_SHARE)

    return step
