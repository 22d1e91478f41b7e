"""Self-play PPO (Schulman et al., 2017) wholly inside `jit`, for several seeds at once.

One network plays both seats of the task `cards`. At the end, each seed's network plays `random`,
and the first gets a score on the task. It needs the `jax` extra and optax.
"""

import argparse
import functools

import jax
import jax.numpy as jnp
import optax

import war_env.jax
from war_env import experiments

ENVS, ROLLOUT, MINIBATCHES = 256, 64, 8
WIDTH, LEARNING_RATE = 64, 3e-3
GAMMA, LAMBDA, CLIP, ENTROPY_BONUS = 0.99, 0.9, 0.2, 0.003
REWARD_SCALE = 10.0  # one card is worth only 1/26 of a win
BEHIND, AHEAD = 2, 4  # the places around the end of my pile that the network looks at

task = experiments.task("cards")
env = war_env.jax.make(**task.env_settings, reward="cards")
FIELDS = {field.name: span for field, span in env.layout.fields.items()}
RANKS, DECK = env.rules.top_rank, env.rules.deck_size


def features(observation):
    """Line the two piles up at the end of mine, since cards at the same place will meet."""
    piles = (observation[FIELDS["piles"]] * RANKS).round().reshape(2, DECK)
    end = (observation[FIELDS["pile_sizes"]][0] * DECK).round().astype(int)
    padded = jnp.pad(piles, ((0, 0), (BEHIND, AHEAD)))
    window = jax.lax.dynamic_slice_in_dim(padded, end, BEHIND + AHEAD, axis=1)
    wins = jnp.sign(piles[0] - piles[1]) * (piles.min(0) > 0)  # of the battles that are known
    high = (piles / RANKS) ** 4
    totals = jnp.stack([wins, wins * high.min(0), *high]).sum(1) / 4
    ties = (window[0] == window[1]) & (window[0] > 0)
    shown = [observation[FIELDS[name]] for name in ("pot", "held", "unseen_sizes")]
    inputs = jnp.concatenate([window.ravel() / RANKS, window[1] > 0, ties, totals, *shown])

    # For each action: its rank, and how it would do against each of the rival's cards ahead.
    ranks, rival = jnp.arange(env.num_actions)[:, None], window[1, BEHIND:]
    comparisons = [ranks / RANKS, jnp.sign(ranks - rival) * (rival > 0), ranks == rival]
    return inputs, jnp.concatenate(comparisons, axis=1)


def init_params(key):
    inputs, comparisons = jax.eval_shape(features, jnp.zeros(env.observation_shape))
    shapes = [(inputs.shape[0], WIDTH), (WIDTH, WIDTH), (WIDTH, 1 + comparisons.shape[1])]
    return [
        (jax.random.normal(own, shape) * scale / shape[0] ** 0.5, jnp.zeros(shape[1]))
        for own, shape, scale in zip(jax.random.split(key, 3), shapes, (1, 1, 0.01), strict=True)
    ]


def forward(params, inputs, comparisons):
    """Return the logits, and the value for the seat to decide."""
    for weights, bias in params[:-1]:
        inputs = jnp.tanh(inputs @ weights + bias)
    outputs = inputs @ params[-1][0] + params[-1][1]
    return (comparisons * outputs[..., None, 1:]).sum(-1), outputs[..., 0]


def apply(params, observations):
    return forward(params, *jax.vmap(features)(observations))


def log_policy(logits, mask):
    return jax.nn.log_softmax(jnp.where(mask, logits, -1e9))


def of_action(values, action):
    return jnp.take_along_axis(values, action[:, None], axis=1)[:, 0]


def rollout(params, state, key):
    """Play on in every env, and return the steps with their advantages."""
    step = jax.vmap(war_env.jax.auto_reset(env.step, env.init))

    def play(state, key):
        action_key, env_key = jax.random.split(key)
        seen = jax.vmap(features)(state.observation)
        logits, value = forward(params, *seen)
        log_probs = log_policy(logits, state.legal_action_mask)
        action = jax.random.categorical(action_key, log_probs)
        after = step(state, action, jax.random.split(env_key, ENVS))
        sign = 1 - 2 * state.current_player  # the game is zero-sum, so returns are kept as seat 0's
        sample = seen, state.legal_action_mask, action, of_action(log_probs, action)
        reward = after.rewards[:, 0] * REWARD_SCALE
        return after, (sample, sign, sign * value, reward, after.terminated)

    def estimate(later, now):
        """Generalized advantage estimation (Schulman et al., 2016), from the last step back."""
        (advantage, next_value), (value, reward, done) = later, now
        advantage = reward - value + GAMMA * ~done * (next_value + LAMBDA * advantage)
        return (advantage, value), advantage

    keys = jax.random.split(key, ROLLOUT)
    state, (samples, signs, values, rewards, done) = jax.lax.scan(play, state, keys)
    last = (1 - 2 * state.current_player) * apply(params, state.observation)[1]
    _, advantages = jax.lax.scan(estimate, (0 * last, last), (values, rewards, done), reverse=True)
    return state, (*samples, signs * advantages, signs * (advantages + values))


def loss(params, seen, mask, action, old_log_prob, advantage, target):
    logits, value = forward(params, *seen)
    log_probs = log_policy(logits, mask)
    ratio = jnp.exp(of_action(log_probs, action) - old_log_prob)
    advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
    gain = jnp.minimum(ratio * advantage, ratio.clip(1 - CLIP, 1 + CLIP) * advantage)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(1)
    return (0.5 * (value - target) ** 2 - gain - ENTROPY_BONUS * entropy).mean()


def train(key, updates):
    schedule = optax.linear_schedule(LEARNING_RATE, 0, updates * MINIBATCHES)
    optimizer = optax.chain(optax.clip_by_global_norm(1), optax.adam(schedule))

    def learn(learner, minibatch):
        params, moments = learner
        changes, moments = optimizer.update(jax.grad(loss)(params, *minibatch), moments)
        return (optax.apply_updates(params, changes), moments), None

    def as_minibatches(steps):
        """Each has the steps of some of the envs, which are independent, so none is shuffled."""
        shape = steps.shape[2:]
        steps = steps.reshape(ROLLOUT, MINIBATCHES, -1, *shape).swapaxes(0, 1)
        return steps.reshape(MINIBATCHES, -1, *shape)

    def update(carry, key):
        learner, state = carry
        state, steps = rollout(learner[0], state, key)
        learner, _ = jax.lax.scan(learn, learner, jax.tree.map(as_minibatches, steps))
        return (learner, state), None

    params_key, env_key, key = jax.random.split(key, 3)
    params, state = init_params(params_key), jax.vmap(env.init)(jax.random.split(env_key, ENVS))
    start = (params, optimizer.init(params)), state
    ((params, _), _), _ = jax.lax.scan(update, start, jax.random.split(key, updates))
    return params


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--steps", type=int, default=5_000_000, help="Decisions for each seed.")
    parser.add_argument("--full", action="store_true", help="Take the full score, not a quick one.")
    arguments = parser.parse_args()

    updates = max(arguments.steps // (ENVS * ROLLOUT), 1)
    keys = jax.random.split(jax.random.key(0), arguments.seeds)
    trained = jax.jit(jax.vmap(functools.partial(train, updates=updates)))(keys)

    agents = []
    for seed in range(arguments.seeds):
        params = jax.tree.map(lambda leaf, seed=seed: leaf[seed], trained)
        agents.append(war_env.jax.as_agent(apply, params, env.rules, name=f"seed {seed}"))
        (match,) = experiments.compare(env.rules, [agents[-1], "random"], games=1000).matches
        rate = match.win_rate
        print(
            f"Seed {seed} won {rate.value:.1%} ({rate.low:.1%} to {rate.high:.1%}) "
            f"of {match.games} games against random, and {match.cut} were cut."
        )
    print(experiments.evaluate(agents[0], task, quick=not arguments.full))


if __name__ == "__main__":
    main()
