"""Score an agent on a frozen task, and show how it does against each rung of the ladder."""

import argparse

from war_env import experiments


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", help="A name, an agent's folder, or module:Class.")
    parser.add_argument("--task", default="classic")
    parser.add_argument("--quick", action="store_true", help="Play a tenth of the games.")
    arguments = parser.parse_args()

    found = experiments.evaluate(arguments.agent, arguments.task, quick=arguments.quick)
    for match in found.matches:
        rate = match.win_rate
        print(
            f"against {match.against}: won {rate.value:.1%} ({rate.low:.1%}-{rate.high:.1%}) "
            f"of {match.games} games, {match.cut} cut"
        )
    score = found.score
    label = f"{found.task} (quick)" if found.quick else found.task
    print(f"{label}: {score.value:.1f} ({score.low:.1f}-{score.high:.1f})")


if __name__ == "__main__":
    main()
