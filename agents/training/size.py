"""How much memory a training takes, so that one that cannot fit is refused at once."""

import itertools

from war_env.agents.training.config import SELF, Training
from war_env.observation import layout
from war_env.ruleset import Rules
from war_env.support.memory import require_memory

_FLOAT = 4
_PER_EVALUATED_GAME = 200


def require_room(rules: Rules, training: Training) -> None:
    """Raises, naming the settings behind the largest part."""
    inputs, actions = layout(rules, training.view, training.history).size, rules.top_rank + 1
    widths = [inputs, *training.layers, actions]
    weights = sum((before + 1) * after for before, after in itertools.pairwise(widths))
    decisions = max(
        training.n_envs * training.n_steps, min(training.checkpoint_steps, training.imitate)
    )
    rows = max(training.batch_size * bool(training.steps), training.n_envs)
    frozen = 2 + training.pool_size * any(SELF in name for name in training.opponents)
    parts = {
        # The buffer, and the copies that shuffling makes.
        "n_envs, n_steps or checkpoint_steps": 3 * _FLOAT * decisions * (inputs + actions + 6),
        # The activations of the actor and the critic, and the gradients of a layer.
        "batch_size or layers": 2 * _FLOAT * rows * (sum(widths) + max(training.layers)),
        # Both networks with gradients and Adam's two moments, and the frozen actors.
        "layers or pool_size": _FLOAT * weights * (2 * 4 + 2 * frozen),
        "eval_games": _PER_EVALUATED_GAME * training.eval_games,
    }
    require_memory(
        "this training", sum(parts.values()), f"lower {max(parts, key=parts.__getitem__)}"
    )
