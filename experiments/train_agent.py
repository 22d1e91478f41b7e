"""Train an agent and measure it on deals that it has never met. It needs the `train` extra."""

import argparse

import war_env
from war_env import agents, experiments


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="classic", choices=war_env.PRESETS)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", default="runs/my_agent")
    arguments = parser.parse_args()

    rules = war_env.rules(arguments.preset)
    agent = agents.train(
        rules,
        arguments.out,
        arguments.seed,
        steps=arguments.steps,
        opponents=["random", "counter"],
        verbose=True,
    )
    print(experiments.compare(rules, [agent, "counter", "random"]))


if __name__ == "__main__":
    main()
