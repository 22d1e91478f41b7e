"""Tianshou's DQN in seat 0 of the PettingZoo env, against its random policy. It reads the masks."""

import logging

from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.env.pettingzoo_env import PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import war_env

logging.disable(logging.WARNING)  # or it warns at every episode that there are two returns


def make_env():
    return PettingZooEnv(war_env.env("classic", reward="cards"))


env = make_env()
shape = env.observation_space["observation"].shape
network = Net(state_shape=shape, action_shape=env.action_space.n, hidden_sizes=[64, 64])
policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.1)
learner = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), target_update_freq=100)
opponent = MARLRandomDiscreteMaskedOffPolicyAlgorithm(action_space=env.action_space)
both = MultiAgentOffPolicyAlgorithm(algorithms=[learner, opponent], env=env)

envs, buffer = DummyVectorEnv([make_env] * 8), VectorReplayBuffer(20_000, 8)
result = both.run_training(
    OffPolicyTrainerParams(
        training_collector=Collector(both, envs, buffer, exploration_noise=True),
        max_epochs=1,
        epoch_num_steps=10_000,
        collection_step_num_env_steps=200,
        update_step_num_gradient_steps_per_sample=0.05,
        batch_size=128,
        show_progress=False,
    )
)
print(f"trained for {result.train_step:,} steps")
