"""What a training folder depends on, so that it never goes on under another setup."""

import dataclasses
from typing import Any

from war_env import ruleset
from war_env.agents.fingerprint import Participant, fingerprint
from war_env.agents.training.config import Training
from war_env.game.seeds import check_seed
from war_env.policy.names import load
from war_env.ruleset import Rules
from war_env.simulation import simulate
from war_env.support import checks, files
from war_env.support.rundir import Fingerprint, Record

Setup = tuple[Rules, Training, int]


def setup_to_json(rules: Rules, training: Training, seed: int) -> dict[str, Any]:
    settings = training.model_dump(mode="json")
    return {"rules": ruleset.to_fields(rules), "seed": seed, "settings": settings}


def setup_from_json(stored: dict[str, Any]) -> Setup:
    rules, training = ruleset.from_fields(stored["rules"]), Training.parse(stored["settings"])
    return rules, training, check_seed(stored["seed"])


def _all_settings(training: Training) -> dict[str, Any]:
    return {key: list(own) if isinstance(own, tuple) else own for key, own in training}


def extending(stored: Training, asked: Training) -> Training:
    """What `asked` means in the folder of a run: with more steps, that run goes on."""
    if asked.extended_from or asked.steps < stored.steps:
        return asked
    earlier = stored.extended_from + ((stored.steps,) if asked.steps > stored.steps else ())
    return asked.model_copy(update={"extended_from": earlier})


def changes(before: Setup, after: Setup) -> str:
    """List what differs, as in `seed=0, not 5`. Extending a training is no change."""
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


def fingerprint_of(rules: Rules, training: Training) -> Fingerprint:
    names, rule_sets = sorted(training.agent_names()), training.rule_sets(rules)
    agents = {name: Participant(name, load(name), rule_sets) for name in names}
    return fingerprint(agents, [training.network])  # which may be the user's "module:name"


def old_fingerprint(record: Record, rules: Rules, now: Fingerprint) -> Fingerprint:
    """Convert a fingerprint of format 1, which hashed one file and other sample games."""
    old, play = dict(record.get("agents", {})), {}
    for name, hashes in old.items():
        if hashes.get("play") and name in now.play:
            short = ruleset.rules(rules, max_battles=min(rules.max_battles, 200))
            results = simulate(short, name, 32, threads=1, stream="validation")
            played = [own.tolist() for own in (results.battles, results.wars, results.payoffs)]
            is_same = hashes["play"] == files.checksum(repr(played).encode())
            play[name] = now.play[name] if is_same else hashes["play"]
    return Fingerprint({name: hashes["file"] for name, hashes in old.items()}, play)
