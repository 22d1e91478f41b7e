"""What a training folder depends on, so that it never goes on under other terms."""

import dataclasses
import hashlib
from typing import Any

from war_env import ruleset
from war_env.agents.training.config import Training
from war_env.game.seeds import check_seed
from war_env.policy.names import load
from war_env.ruleset import Rules
from war_env.simulation import simulate
from war_env.support import checks

Terms = tuple[Rules, Training, int]
Fingerprints = dict[str, dict[str, str | None]]

_PROBE_GAMES, _PROBE_BATTLES = 32, 200


def terms_to_json(rules: Rules, training: Training, seed: int) -> dict[str, Any]:
    settings = training.model_dump(mode="json")
    return {"rules": ruleset.to_fields(rules), "seed": seed, "settings": settings}


def terms_from_json(stored: dict[str, Any]) -> Terms:
    rules, training = ruleset.from_fields(stored["rules"]), Training.parse(stored["settings"])
    return rules, training, check_seed(stored["seed"])


def _all_settings(training: Training) -> dict[str, Any]:
    return {key: list(own) if isinstance(own, tuple) else own for key, own in training}


def extending(stored: Training, asked: Training) -> Training:
    """What `asked` means in the folder of a run: with more steps, that run goes on."""
    if asked.extended_from or asked.steps < stored.steps:
        return asked
    earlier = (*stored.extended_from, *[stored.steps] * (asked.steps > stored.steps))
    return asked.model_copy(update={"extended_from": earlier})


def changes(before: Terms, after: Terms) -> str:
    """Each rule or setting that differs, as in `seed=0, not 5`. An extension is no change."""
    old, new = (
        {**dataclasses.asdict(rules), **_all_settings(training), "seed": seed}
        for rules, training, seed in (before, after)
    )
    ends = [[*own["extended_from"], own["steps"]] for own in (old, new)]
    if ends[1][: len(ends[0])] == ends[0]:
        del old["steps"], old["extended_from"]
    return "; ".join(
        f"{key}={checks.shown(old[key])}, not {checks.shown(new[key])}"
        for key in old
        if old[key] != new[key]
    )


def fingerprints(rules: Rules, training: Training) -> Fingerprints:
    """For each agent of the user's a hash of its file, and one of its play if that repeats.

    Its play shows a change in any other file that it reads.
    """
    found: Fingerprints = {}
    for name in sorted(training.agent_names()):
        if origin := load(name).origin:
            first, again = _play(rules, name), _play(rules, name)
            file = hashlib.sha256(origin.read_bytes()).hexdigest()
            found[name] = {"file": file, "play": first if first == again else None}
    return found


def changed_agents(before: Fingerprints, after: Fingerprints) -> list[str]:
    def differs(old: dict[str, str | None], new: dict[str, str | None]) -> bool:
        return any(old.get(part) and new[part] and old[part] != new[part] for part in new)

    return [name for name in after if differs(before.get(name, {}), after[name])]


def _play(rules: Rules, name: str) -> str:
    """By a copy of its own, which leaves the training's agent as it was."""
    short = ruleset.rules(rules, max_battles=min(rules.max_battles, _PROBE_BATTLES))
    results = simulate(short, name, _PROBE_GAMES, threads=1, stream="validation")
    played = (results.battles, results.wars, results.payoffs)
    return hashlib.sha256(repr([numbers.tolist() for numbers in played]).encode()).hexdigest()
