"""TorchRL's PPO on the PettingZoo env: one masked policy for all seats of Prisoners of War."""

import torch
from tensordict.nn import TensorDictModule
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss

import war_env

game = war_env.env("prisoners", reward="cards")
seats = {"seats": game.possible_agents}
env = PettingZooWrapper(game, group_map=seats, use_mask=True, categorical_actions=True, seed=0)
seen, size = ("seats", "observation", "observation"), game.state_space.shape[0]

actor = ProbabilisticActor(
    TensorDictModule(MLP(size, 14, num_cells=[64]), [seen], [("seats", "logits")]),
    in_keys={"logits": ("seats", "logits"), "mask": ("seats", "action_mask")},
    out_keys=[env.action_key],
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = TensorDictModule(MLP(size, 1, num_cells=[64]), [seen], [("seats", "value")])
loss = ClipPPOLoss(actor, critic, entropy_bonus=False)
ends = {name: ("seats", name) for name in ("done", "terminated", "value")}
loss.set_keys(reward=env.reward_key, action=env.action_key, **ends)
loss.make_value_estimator(gamma=0.99, lmbda=0.95)
optimizer = torch.optim.Adam(loss.parameters(), 1e-3)

for update in range(5):
    with torch.no_grad():
        steps = env.rollout(500, actor, break_when_any_done=False)
        loss.value_estimator(steps)
    for _ in range(4):
        parts = loss(steps)
        optimizer.zero_grad()
        (parts["loss_objective"] + parts["loss_critic"]).backward()
        optimizer.step()
    print(f"update {update}: critic loss {parts['loss_critic'].item():.4f}")
