"""Our ids in the Gymnasium and PettingZoo registries."""

import gymnasium
import pettingzoo

from war_env.ruleset import PRESETS, env_id

CASINO_ID = "war/Casino-v0"
_PETTINGZOO_ENVS = {
    "aec": "war_env.envs.aec:env",
    "parallel": "war_env.envs.parallel:parallel_env",
}


def register() -> None:
    if CASINO_ID in gymnasium.registry:
        return
    gymnasium.register(CASINO_ID, "war_env.envs.casino:CasinoEnv", order_enforce=False)
    for preset in PRESETS:
        # The envs check the order of calls themselves, which is cheaper than a wrapper.
        gymnasium.register(
            env_id(preset),
            entry_point="war_env.envs.single_agent:WarEnv",
            vector_entry_point="war_env.envs.vector:WarVectorEnv",
            order_enforce=False,
            kwargs={"preset": preset},
        )
        if hasattr(pettingzoo, "register"):  # since PettingZoo 1.27
            for kind, entry_point in _PETTINGZOO_ENVS.items():
                pettingzoo.register(kind, env_id(preset), entry_point, kwargs={"preset": preset})
