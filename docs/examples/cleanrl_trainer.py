"""PPO with action masks, in one file as CleanRL does it, as the trainer of a config.

war run docs/examples/cleanrl_trainer.toml
"""

from types import SimpleNamespace

import gymnasium
import torch
from torch import nn
from torch.distributions import Categorical

import war_env


def network(inputs, width, outputs):
    hidden = [nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh()]
    return nn.Sequential(*hidden, nn.Linear(width, outputs))


def train(
    rules, seed, folder, report, steps=500_000, learning_rate=2e-3, width=64, opponent="random"
):
    games, length, epochs, batch = 128, 32, 2, 1024
    gamma, gae_lambda, clip = 0.995, 0.98, 0.2
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    envs = gymnasium.make_vec(
        "war/Classic-v0",
        games,
        **vars(rules),
        opponent=opponent,
        reward="cards",
        stream="training",  # never the deals that the agent will be judged on
        terminal_cut=True,  # a cut game is paid in full, so no value is added to it
        autoreset_mode="same_step",
    )
    size = envs.single_observation_space.shape[0]
    actor, critic = network(size, width, int(envs.single_action_space.n)), network(size, width, 1)
    parameters = [*actor.parameters(), *critic.parameters()]
    optimizer = torch.optim.Adam(parameters, learning_rate)

    def policy(seen, mask):
        return Categorical(logits=actor(seen).masked_fill(mask == 0, -1e9))

    def best_actions(observations, masks):
        return policy(torch.tensor(observations), torch.tensor(masks)).mode.numpy()

    table = [SimpleNamespace(act=best_actions), *[opponent] * (rules.players - 1)]
    (observations, infos), curve = envs.reset(seed=seed), []
    for update, done in enumerate(range(0, steps, games * length), 1):
        optimizer.param_groups[0]["lr"] = learning_rate * (1 - done / steps)

        # Play.
        played, outcomes = [], []
        for _ in range(length):
            seen, mask = torch.tensor(observations), torch.tensor(infos["action_mask"])
            with torch.no_grad():
                choice, value = policy(seen, mask), critic(seen)[:, 0]
            action = choice.sample()
            observations, reward, ended, _, infos = envs.step(action.numpy())
            played.append((seen, mask, action, choice.log_prob(action), value))
            outcomes.append((torch.tensor(reward).float(), torch.tensor(~ended), value))

        # Estimate the advantages, from the last step backwards.
        following, advantage, advantages = critic(torch.tensor(observations))[:, 0].detach(), 0, []
        for reward, goes_on, value in reversed(outcomes):
            surprise = reward + gamma * goes_on * following - value
            advantage, following = surprise + gamma * gae_lambda * goes_on * advantage, value
            advantages.insert(0, advantage)
        seen, mask, action, log_chance, value = map(torch.cat, zip(*played, strict=True))
        advantage = torch.cat(advantages)
        target, advantage = value + advantage, (advantage - advantage.mean()) / advantage.std()

        # Learn.
        for _ in range(epochs):
            for rows in torch.randperm(len(seen)).split(batch):
                now = policy(seen[rows], mask[rows]).log_prob(action[rows])
                ratio, gain = (now - log_chance[rows]).exp(), advantage[rows]
                loss = -torch.min(ratio * gain, ratio.clamp(1 - clip, 1 + clip) * gain).mean()
                loss += 0.5 * (critic(seen[rows])[:, 0] - target[rows]).square().mean()
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(parameters, 0.5)
                optimizer.step()

        # Measure, on deals of a third kind.
        if update % 8 == 0 or update * games * length >= steps:
            results = war_env.simulate(rules, table, 200, threads=1, stream="validation")
            curve.append((update * games * length, results.payoffs[:, 0].mean()))
            report(*curve[-1])  # so that a tuning can give up early

    war_env.agents.export(actor, folder, rules)
    return folder, curve
