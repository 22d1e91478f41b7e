"""Rare work that a batch does not pay for in every row."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

Tree = TypeVar("Tree")


def update_if(
    needed: Array, update: Callable[..., Tree], tree: Tree, *inputs: Any, share: float
) -> Tree:
    """Return `update(tree, *inputs)` if that is `needed`, and otherwise `tree`.

    Under `vmap`, `lax.cond` would compute the update for every row. This gathers the rows that
    need it, and updates them in chunks, each of which is a `share` of the batch.
    """

    @jax.custom_batching.custom_vmap
    def one_row(needed: Array, tree: Tree, *inputs: Any) -> Tree:
        return lax.cond(needed, update, lambda tree, *_: tree, tree, *inputs)

    @one_row.def_vmap
    def many_rows(size: int, has_rows: list[Any], *arguments: Any) -> tuple[Tree, Any]:
        def with_rows(leaf: Array, has_them: bool) -> Array:
            return leaf if has_them else jnp.broadcast_to(leaf, (size, *leaf.shape))

        needed, tree, *inputs = jax.tree.map(with_rows, list(arguments), has_rows)
        chunk, counts = int(size * share) + 1, needed.cumsum()
        # The rows in need, then a row that does not exist. `flatnonzero` compiles more slowly.
        places = jnp.where(needed, counts - 1, size + chunk)
        queue = jnp.full(size + chunk, size).at[places].set(jnp.arange(size), mode="drop")

        def update_chunk(number: Array, tree: Tree) -> Tree:
            rows = lax.dynamic_slice_in_dim(queue, number * chunk, chunk)
            taken = jax.tree.map(lambda leaf: leaf.at[rows].get(mode="clip"), (tree, *inputs))
            updated = jax.vmap(update)(*taken)
            return jax.tree.map(lambda old, new: old.at[rows].set(new, mode="drop"), tree, updated)

        tree = lax.fori_loop(0, (counts[-1] + chunk - 1) // chunk, update_chunk, tree)
        return tree, jax.tree.map(lambda _: True, tree)

    return one_row(needed, tree, *inputs)
