"""A tree search with mctx that does not peek at hidden cards.

For each decision it draws a few games that the seat cannot tell from the true one, searches each
with Gumbel MuZero (Danihelka et al., 2022), and takes the action that is best on average. This is
known as determinization. It needs the `jax` extra and mctx.
"""

import jax
import jax.numpy as jnp
import mctx
import scipy.stats

import war_env.jax

GAMES, WORLDS, SIMULATIONS, ROLLOUT = 1000, 4, 8, 8

# With reward="cards", a rollout that stops before the end still says who has gained.
env = war_env.jax.make("mini", reward="cards", max_battles=20, at_limit="most_cards")


def uniform_logits(state):
    return jnp.where(state.legal_action_mask, 0.0, -1e9)


def value_of(state, key):
    """Return what the seat to decide gains in a short random rollout. A network could go here."""

    def play(state, key):
        state = env.step(state, jax.random.categorical(key, uniform_logits(state)))
        return state, state.rewards

    _, rewards = jax.lax.scan(play, state, jax.random.split(key, ROLLOUT))
    return rewards.sum(0)[state.current_player]


def expand(state, action, key):
    after = env.step(state, action)
    # A seat often decides several times in a row. Values change sign only when the turn passes.
    sign = jnp.where(after.current_player == state.current_player, 1.0, -1.0)
    output = mctx.RecurrentFnOutput(
        reward=after.rewards[state.current_player],
        discount=sign * ~after.terminated,
        prior_logits=uniform_logits(after),
        value=value_of(after, key),
    )
    return output, after


def recurrent_fn(_params, key, actions, states):
    return jax.vmap(expand)(states, actions, jax.random.split(key, len(actions)))


def search(states, key):
    """Return an action for each game. It reads `states` only through `resample`."""
    world_key, search_key = jax.random.split(key)
    copies = jax.tree.map(lambda leaf: leaf.repeat(WORLDS, axis=0), states)
    count = len(copies.rewards)
    worlds = jax.vmap(env.resample)(copies, jax.random.split(world_key, count))
    root = mctx.RootFnOutput(
        prior_logits=uniform_logits(worlds), value=jnp.zeros(count), embedding=worlds
    )
    found = mctx.gumbel_muzero_policy(
        None, search_key, root, recurrent_fn, SIMULATIONS, ~worlds.legal_action_mask
    )
    values = jnp.where(worlds.legal_action_mask, found.search_tree.summary().qvalues, -jnp.inf)
    return values.reshape(-1, WORLDS, env.num_actions).mean(1).argmax(1)


@jax.jit
def against_random(key):
    """Return the search's payoff in each game. It has each seat in half of them."""
    deal_key, key = jax.random.split(key)
    seats = jnp.arange(GAMES) % 2

    def play(carry):
        states, returns, key = carry
        search_key, random_key, key = jax.random.split(key, 3)
        random = jax.random.categorical(random_key, uniform_logits(states))
        actions = jnp.where(states.current_player == seats, search(states, search_key), random)
        states = jax.vmap(env.step)(states, actions)
        return states, returns + states.rewards[jnp.arange(GAMES), seats], key

    start = jax.vmap(env.init)(jax.random.split(deal_key, GAMES)), jnp.zeros(GAMES), key
    return jax.lax.while_loop(lambda carry: ~carry[0].terminated.all(), play, start)[1].round()


if __name__ == "__main__":
    payoffs = against_random(jax.random.key(0))
    wins, draws = int((payoffs > 0).sum()), int((payoffs == 0).sum())
    low, high = scipy.stats.binomtest(wins, GAMES).proportion_ci(method="wilson")
    print(
        f"The search won {wins / GAMES:.1%} ({low:.1%} to {high:.1%}) "
        f"of {GAMES} games against random, and drew {draws}."
    )
