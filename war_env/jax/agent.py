"""A JAX policy as an agent. This side of the package plays in the engine, and so loads numba."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from war_env import migrations
from war_env.agents.networks.exported import Exported
from war_env.agents.networks.graph import ROWS
from war_env.engine.state import Array
from war_env.envs.config import require_one_shape, rule_sets_of
from war_env.observation import Layout, layout
from war_env.policy.agent import Agent
from war_env.ruleset import Rules
from war_env.support import checks

_LARGEST = float(np.finfo(np.float32).max)


class _JaxSession:
    """Runs a policy as a `Session` runs an export: always on `ROWS` rows, so it compiles once."""

    def __init__(self, apply: Callable[..., Any], params: Any, initial: Any, seen: Layout) -> None:
        self._seen, (self._initial, state_tree) = seen, jax.tree.flatten(initial)
        # An agent keeps each state as a row of floats that starts as zeros. These are its bytes.
        leaves = [(f"leaf_{at}", leaf.dtype, leaf.shape) for at, leaf in enumerate(self._initial)]
        self._record = np.dtype([("has_begun", np.float32), *leaves], align=True)
        self._names = [name for name, *_ in leaves]
        self.state_size = self._record.itemsize // 4 if leaves else 0
        # Arrays are arguments, and any other leaves, as Equinox's models have, are static.
        self._arrays = jax.tree.map(lambda leaf: leaf if _is_array(leaf) else None, params)

        def forward(arrays: Any, observations: jax.Array, before: list[jax.Array]) -> Any:
            whole = jax.tree.map(lambda own, given: own if given is None else given, params, arrays)
            state = [state_tree.unflatten(before)] if before else []
            answer = apply(whole, observations, *state)
            logits, *more = answer if isinstance(answer, tuple | list) else [answer]
            after = jax.tree.leaves(more[-1:]) if before else []
            _require_shapes("logits", [logits], [(ROWS, seen.actions)])
            _require_shapes("a next state", after, [leaf.shape for leaf in before])
            return logits.astype(jnp.float32), after

        self._forward = jax.jit(forward)
        try:
            self._require_separate_rows()
        except TypeError as error:  # which is what JAX raises for shapes that do not fit
            raise ValueError(
                f"apply fails on the {seen.size} numbers of view={seen.view!r} with "
                f"history={seen.history}; give the rules, view and history of its env: {error}"
            ) from error

    def run(
        self, observations: Array, masks: Array, state: Array | None = None
    ) -> tuple[Array, Array]:
        """Finite logits, and the next state, for any number of rows."""
        count, logits = len(masks), np.empty(masks.shape)
        records = np.zeros(count, self._record) if state is None else state.view(self._record)[:, 0]
        records = records.copy()
        for name, leaf in zip(self._names, self._initial, strict=True):
            records[name][records["has_begun"] == 0] = leaf
        records["has_begun"], observations = 1, np.asarray(observations, self._seen.dtype)
        for start in range(0, count, ROWS):
            rows = slice(start, start + ROWS)
            filled = np.r_[rows].clip(max=count - 1)  # a short batch repeats its last row
            before = [records[name][filled] for name in self._names]
            found, after = self._forward(self._arrays, observations[filled], before)
            logits[rows] = np.asarray(found)[: count - start]
            for name, leaf in zip(self._names, after, strict=True):
                records[name][rows] = np.asarray(leaf)[: count - start]
        if not np.isfinite(logits).all():
            np.nan_to_num(logits, copy=False, posinf=_LARGEST, neginf=-_LARGEST)
        return logits, records[:, None].view(np.float32)

    def _require_separate_rows(self) -> None:
        """Or else its play would depend on which games share a batch."""
        space = self._seen.space()
        space.seed(0)
        observations = np.array([space.sample() for _ in range(ROWS)])
        masks = np.ones((ROWS, self._seen.actions), np.int8)
        alone, together = (self.run(observations[:n], masks[:n])[0][0] for n in (1, ROWS))
        if not np.allclose(alone, together, 1e-5, 1e-6):
            raise ValueError("the logits that apply gives for one row depend on the other rows")


def _is_array(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array | np.ndarray)


def _require_shapes(what: str, leaves: list[Any], shapes: list[tuple[int, ...]]) -> None:
    found = [getattr(leaf, "shape", type(leaf).__name__) for leaf in leaves]
    if found != shapes:
        wanted, given = (", ".join(map(str, own)) or "none" for own in (shapes, found))
        raise ValueError(f"for {ROWS} rows, apply must give {what} of shape {wanted}, not {given}")


@migrations.stored
class JaxNetwork(Exported):
    """Plays a JAX function as an exported network plays its file."""

    def __init__(
        self, apply: Callable[..., Any], params: Any, initial_state: Any, seen: Layout, illegal: str
    ) -> None:
        # Copies, since a trainer may go on to change its arrays, or donate them.
        self.params = jax.tree.map(lambda own: jnp.array(own) if _is_array(own) else own, params)
        self.initial_state = jax.tree.map(lambda leaf: np.array(jnp.asarray(leaf)), initial_state)
        self.apply = apply
        super().__init__(seen.rules, seen.view, seen.history, b"", illegal, seen.dtype.name)

    def _open(self) -> Any:
        seen = layout(self.rules, self.view, self.history, self.dtype)
        return _JaxSession(self.apply, self.params, self.initial_state, seen)


def as_agent(
    apply: Callable[..., Any],
    params: Any,
    rules: Rules | str | Sequence[Rules | str] = "classic",
    view: str = "cards",
    *,
    history: int = 0,
    dtype: Any = "float32",
    initial_state: Any = None,
    temperature: float = 0,
    illegal: str = "masked",
    name: str = "jax",
) -> Agent:
    """Return a JAX policy as an `Agent`, for `compare`, `evaluate`, `exploit` and all the envs.

    It is compiled once, here, and always runs on 64 rows, however many games wait for it.

    Args:
        apply: `apply(params, observations)` takes observations of shape (rows, size), and gives
            logits of shape (rows, actions), or a tuple that starts with them.
        params: Any tree. The agent keeps a copy.
        rules, view, history, dtype: Those of the env that the policy was trained in. After
            training under several rule sets, `rules` is their list.
        initial_state: Makes the policy recurrent. It is the state of one seat at the start of a
            game: an array or a tree of arrays, without an axis for the rows. Then
            `apply(params, observations, state)` gets a state with that axis, and gives the next
            one last in its tuple.
        temperature: At 0 it plays its best action, and at 1 it samples from its policy.
        illegal: "masked" plays the legal action with the highest logit. "nearest" takes the highest
            of all and plays the legal action nearest to it, for a policy trained without masks.
        name: What tables call it.

    Example:
        >>> import jax.numpy as jnp, war_env.jax
        >>> params = jnp.zeros((77, 5))
        >>> agent = war_env.jax.as_agent(lambda params, seen: seen @ params, params, "mini")
        >>> len(war_env.simulate("mini", [agent, "random"], games=10))
        10
    """
    if not callable(apply):
        raise ValueError(f"apply must be a function, not {checks.shown(apply)}")
    checks.instance_of("name", name, str)
    layouts = [layout(own, view, history, dtype) for own in rule_sets_of(rules)]
    require_one_shape(layouts)
    agent = JaxNetwork(apply, params, initial_state, layouts[0], illegal)
    agent.name, agent.also_rules = name, tuple(own.rules for own in layouts[1:])
    return agent.tuned(temperature, any_rules=False)
