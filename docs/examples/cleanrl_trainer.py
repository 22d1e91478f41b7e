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
    rules,
    seed,
    folder,
    report,
    steps=500_000,
    learning_rate=2e-3,
    width=64,
    opponent="random",
    view="counting",
    history=0,
):
    """A task sets `steps`, `view` and `history`, and `transfer` gives a list of `rules`."""
    rule_sets = rules if isinstance(rules, list | tuple) else [rules]
    games, length, epochs, batch = 128, 32, 2, 1024
    gamma, gae_lambda, clip = 0.995, 0.98, 0.2
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    envs = gymnasium.make_vec(
        "war/Classic-v0",
        games,
        preset=rule_sets,
        view=view,
        history=history,
        opponent=opponent,
        reward="cards",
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

    def validation_payoff(rules):
        learner = SimpleNamespace(act=best_actions, view=view, history=history)
        table = [learner, *[opponent] * (rules.players - 1)]
        results = war_env.simulate(rules, table, 200, threads=1, stream="validation")
        return results.payoffs[:, 0].mean()

    updates = max(steps // (games * length), 1)  # rounded down, to stay within a task's budget
    (observations, infos), curve = envs.reset(seed=seed), []
    for update in range(1, updates + 1):
        optimizer.param_groups[0]["lr"] = learning_rate * (1 - (update - 1) / updates)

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
        if update % 8 == 0 or update == updates:
            payoff = sum(map(validation_payoff, rule_sets)) / len(rule_sets)
            curve.append((update * games * length, payoff))
            report(*curve[-1])  # so that a tuning can give up early

    war_env.agents.export(actor, folder, rule_sets, view, history)
    return folder, curve
