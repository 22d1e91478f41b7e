"""Run a sweep from Python, and read its results. configs/ has the studies that are shipped."""

import argparse
import csv

from war_env import experiments

CONFIG = {
    "title": "Does counting cards pay more when wars are long?",
    "agents": ["counter"],
    "against": ["random"],
    "sweep": {"face_down": [0, 1, 3]},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=2000)
    parser.add_argument("--out", default="runs/long_wars")
    arguments = parser.parse_args()

    results = experiments.run(CONFIG, arguments.out, overrides={"games": arguments.games})
    with results.open(newline="") as file:
        rows = {(row["face_down"], row["measure"]): row for row in csv.DictReader(file)}
    for (face_down, measure), row in rows.items():
        if measure == "win_rate":
            rate, low, high = (float(row[column]) for column in ("value", "low", "high"))
            print(
                f"face_down={face_down}: won {rate:.1%} ({low:.1%}-{high:.1%}) "
                f"of {row['n']} games, {rows[face_down, 'cut']['value']} cut"
            )
    print(f"The report is {results.with_name('report.html')}")


if __name__ == "__main__":
    main()
