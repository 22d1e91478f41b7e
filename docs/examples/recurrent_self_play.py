"""Self-play on `Batch` in plain torch: a recurrent actor-critic that sees only the table.

Run it, and then, from the same folder: war compare recurrent_self_play:Player random
"""

import torch

import war_env

RULES, VIEW, HISTORY = war_env.rules("classic"), "table", 8
GAMES, STEPS, WIDTH, FILE = 128, 128, 64, "recurrent.pt"


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = torch.nn.GRUCell(len(war_env.Game(RULES).observe(0, VIEW, HISTORY)), WIDTH)
        self.head = torch.nn.Linear(WIDTH, RULES.ranks + 2)

    def forward(self, observations, masks, memory):
        memory = self.cell(torch.from_numpy(observations), memory)
        logits, value = self.head(memory).split(RULES.ranks + 1, dim=1)
        return logits.masked_fill(torch.from_numpy(masks == 0), -1e9), value[:, 0], memory


def train(updates=100):
    torch.manual_seed(0)
    batch = war_env.Batch(RULES, GAMES, view=VIEW, history=HISTORY, reward="cards")
    network, rows = Network(), torch.arange(GAMES)
    optimizer = torch.optim.Adam(network.parameters(), 1e-2)
    memory = torch.zeros(GAMES, RULES.players, WIDTH)  # each seat remembers for itself
    observations, masks, seats = batch.observe()
    for _ in range(updates):
        memory, steps = memory.detach(), []
        for _ in range(STEPS):
            acting = (rows, torch.from_numpy(seats))
            logits, value, own = network(observations, masks, memory[acting])
            choice = torch.distributions.Categorical(logits=logits)
            actions = choice.sample()
            observations, masks, seats, rewards, terminated, truncated = batch.step(actions.numpy())
            goes_on = torch.from_numpy(~(terminated | truncated))[:, None]
            memory = memory.index_put(acting, own) * goes_on[..., None]
            steps.append((acting, choice.log_prob(actions), value, torch.tensor(rewards), goes_on))
        returns, loss = torch.zeros(GAMES, RULES.players), 0
        for acting, log_chance, value, rewards, goes_on in reversed(steps):
            returns = 10 * rewards + 0.99 * returns * goes_on
            advantage = returns[acting] - value
            loss += (advantage**2 - log_chance * advantage.detach()).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    torch.save(network.state_dict(), FILE)


class Player:
    """The trained network as a stateful policy, with a memory for each game and seat."""

    view, history, stateful = VIEW, HISTORY, True

    def __init__(self):
        self.network, self.memories = Network(), {}
        self.network.load_state_dict(torch.load(FILE, weights_only=True))

    @torch.no_grad()
    def act(self, observations, masks, episodes):
        memory = torch.stack([self.memories.get(each, torch.zeros(WIDTH)) for each in episodes])
        logits, _, memory = self.network(observations, masks, memory)
        self.memories.update(zip(episodes, memory, strict=True))
        return logits.argmax(dim=1).numpy()

    def forget(self, episodes):
        for each in episodes:
            del self.memories[each]


if __name__ == "__main__":
    train()
