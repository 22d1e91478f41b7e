"""Everything that decides what a training run produces."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field, StrictBool, model_serializer, model_validator

from war_env.choices import MAX_HISTORY, REWARD_NAMES, VIEWS
from war_env.policy.spec import as_name, parse_rules, parts_of, spelt, spelt_rules
from war_env.ruleset import Rules
from war_env.support import checks
from war_env.support.settings import Listed, Settings, Whole, choice

SELF = "self"

# For each trainer, the defaults that differ from those which `Training` declares.
TRAINERS: dict[str, dict[str, Any]] = {
    "ppo": {},
    "fast_ppo": {
        "reward": "cards",
        "n_envs": 1024,
        "n_steps": 32,
        "n_epochs": 1,
        "learning_rate": 5e-3,
        "gamma": 0.97,
        "gae_lambda": 0.9,
        "checkpoint_steps": 1 << 20,  # games start anew after each checkpoint
    },
}
PPO_NETWORKS = ("mlp", "convolutional", "recurrent")
FAST_PPO_FIELDS = (
    *("self_play", "forget", "magnet", "magnet_rate"),
    *("final_ent_coef", "vf_coef", "device"),
)

# A run of "ppo" stores these only if it uses them, so that earlier releases read its agent.
_LATER_FIELDS = (
    *("trainer", "network", "keep", "also_rules", "keep_checkpoints", "extended_from"),
    *FAST_PPO_FIELDS,
)

Name = Annotated[str, BeforeValidator(as_name)]


class Training(Settings):
    """How to train. Each field is also an option of `war train` and a key under [training]."""

    trainer: Annotated[str, choice("trainer", TRAINERS)] = Field(
        "ppo", description="The algorithm: ppo (sb3-contrib's MaskablePPO) or fast_ppo."
    )
    steps: Whole = Field(
        2_000_000, ge=0, le=10**12, description="How many decisions PPO learns from."
    )
    opponents: Annotated[tuple[Name, ...], Listed] = Field(
        ("random",),
        min_length=1,
        max_length=32,
        description="The opponents. Several form a mixture, and 'self' is the past selves.",
    )
    view: Annotated[str, choice("view", VIEWS)] = Field(
        "counting", description="The view of its observations."
    )
    history: Whole = Field(
        0, ge=0, le=MAX_HISTORY, description="How many of the last cards to go under it sees."
    )
    reward: Annotated[str, choice("reward", REWARD_NAMES)] = Field(
        "sparse", description="With sparse, only the end pays. With cards, won cards pay too."
    )
    network: str = Field(
        "mlp",
        description="Both trainers have mlp. ppo also has convolutional and recurrent. "
        "fast_ppo also has conv, attention, gru, rank_rnn, forecast, and your own as module:name.",
    )
    layers: Annotated[tuple[Annotated[Whole, Field(ge=1, le=2048)], ...], Listed] = Field(
        (64, 64), min_length=1, max_length=8, description="The widths of the hidden layers."
    )
    imitate: Whole = Field(
        0, ge=0, le=10**12, description="How many decisions to imitate the teacher for, before PPO."
    )
    teacher: Name = Field("search:rollouts=2", description="The agent to imitate.")
    pool_size: Whole = Field(
        4, ge=1, le=64, description="How many past selves the opponent 'self' has."
    )

    n_envs: Whole = Field(256, ge=1, le=65_536, description="How many games are played at once.")
    n_steps: Whole = Field(64, ge=2, le=65_536, description="The steps of each game in one update.")
    batch_size: Whole = Field(2048, ge=2, le=1 << 20, description="The size of a minibatch.")
    n_epochs: Whole = Field(2, ge=1, le=100, description="The passes over each update's data.")
    learning_rate: float = Field(
        2e-3, gt=0, le=1, description="The first learning rate, which falls to zero."
    )
    gamma: float = Field(0.995, gt=0, le=1, description="The discount factor.")
    gae_lambda: float = Field(
        0.98, ge=0, le=1, description="The lambda of generalized advantage estimation."
    )
    clip_range: float = Field(0.2, gt=0, le=10, description="The range of PPO's clipping.")
    ent_coef: float = Field(0.0, ge=0, le=10, description="The weight of the entropy bonus.")

    self_play: StrictBool = Field(
        False, description="For fast_ppo: let one network learn in every seat."
    )
    forget: StrictBool = Field(
        False, description="For fast_ppo: wipe a recurrent network's state at every decision."
    )
    magnet: float = Field(
        0.0,
        ge=0,
        le=10,
        description="For fast_ppo: the weight of the KL divergence from the magnet.",
    )
    magnet_rate: float = Field(
        0.0,
        ge=0,
        le=1,
        description="For fast_ppo: how far each update moves the magnet to the policy.",
    )
    final_ent_coef: float | None = Field(
        None, ge=0, le=10, description="For fast_ppo: the last value of ent_coef."
    )
    vf_coef: float = Field(
        1.0, ge=0, le=100, description="For fast_ppo: the weight of the value loss."
    )
    device: str = Field("cpu", description="For fast_ppo: cpu, cuda or cuda:N.")

    checkpoint_steps: Whole = Field(
        131_072, ge=1, le=1 << 26, description="The decisions from one checkpoint to the next."
    )
    eval_opponent: Name = Field("random", description="The opponent in validation games.")
    eval_games: Whole = Field(
        1000, ge=1, le=10**7, description="The validation games at each checkpoint."
    )
    keep: Annotated[str, choice("value of keep", ("best", "last"))] = Field(
        "best",
        description="The checkpoint to keep: best or last. In self-play the default is last.",
    )
    threads: Whole = Field(
        1, ge=1, le=256, description="How many cores to train on. This changes the weights."
    )

    also_rules: Annotated[tuple[str, ...], Listed] = Field(
        (), max_length=64, description="More rule sets to train on, such as peace:face_down=3."
    )
    keep_checkpoints: bool = Field(
        False, description="Save each checkpoint as an agent, in checkpoints/."
    )
    extended_from: Annotated[tuple[Annotated[Whole, Field(ge=0)], ...], Listed] = Field(
        (), description="Earlier values of steps, at which the learning rate starts anew."
    )

    @model_validator(mode="before")
    @classmethod
    def _with_trainers_defaults(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        given = {checks.plain_name(str(key)): value for key, value in data.items()}
        defaults = TRAINERS.get(checks.plain_name(str(given.get("trainer"))), {})
        if given.get("self_play"):
            defaults = defaults | {"keep": "last"}
        return {key: value for key, value in defaults.items() if key not in given} | data

    @model_validator(mode="after")
    def _fit_the_trainer(self) -> Self:
        if self.trainer == "ppo":
            for name in FAST_PPO_FIELDS:
                if not self._is_default(name):
                    raise ValueError(f"{name} is a setting of the trainer fast_ppo, not of ppo")
            if self.network not in PPO_NETWORKS:
                raise ValueError(
                    f"the trainer ppo has no network {checks.shown(self.network)}, only "
                    f"{', '.join(PPO_NETWORKS)}; the trainer fast_ppo has others"
                )
        if self.self_play and not self._is_default("opponents"):
            raise ValueError("with self_play the network plays every seat, so give no opponents")
        if self.magnet_rate and not self.magnet:
            raise ValueError("magnet_rate moves the magnet, so it needs a magnet above 0")
        return self

    def _is_default(self, name: str) -> bool:
        return bool(getattr(self, name) == type(self).model_fields[name].default)

    @model_serializer(mode="wrap")
    def _without_later_defaults(self, dump: Any) -> dict[str, Any]:
        left_out = set(filter(self._is_default, _LATER_FIELDS if self.trainer == "ppo" else ()))
        return {key: own for key, own in dump(self).items() if key not in left_out}

    def chosen(self) -> dict[str, Any]:
        """The settings that must be given to get this training: those that are no defaults."""
        basis = {key: own for key, own in self if key in ("trainer", "self_play")}
        defaults = dict(Training.parse(basis)) | {"trainer": "ppo", "self_play": False}
        return {key: own for key, own in self if own != defaults[key]}

    def rule_sets(self, first: Rules) -> list[Rules]:
        """Return all rule sets that it trains on, beginning with `first`."""
        return [first, *parse_rules(self.also_rules, first)]

    def agent_names(self) -> list[str]:
        """All that it loads: each member of a mixture, and not its own past."""
        names = [*self.opponents, self.eval_opponent, *([self.teacher] if self.imitate else [])]
        parts = (part._replace(weight=1) for name in names for part in parts_of(name))
        return list(dict.fromkeys(spelt([part]) for part in parts if part.base != SELF))


def defaults_of(name: str, text: Callable[[Any], str]) -> str:
    """A setting's default and any trainer's own, as in "256; for fast_ppo 1024"."""
    others = [f"for {key} {text(own[name])}" for key, own in TRAINERS.items() if name in own]
    return "; ".join([text(Training.model_fields[name].default), *others])


class Stage(NamedTuple):
    """A part of a training over which the learning rate falls to zero."""

    name: str  # "imitation" or "ppo"
    decisions: int
    segment: int  # the decisions between two checkpoints


class Segment(NamedTuple):
    """The work between two checkpoints. `start` and `end` count the run's decisions."""

    stage: str
    start: int
    end: int
    seed: int
    stage_start: int
    stage_end: int

    @property
    def decisions(self) -> int:
        return self.end - self.start

    def remaining(self, taken: int = 0) -> float:
        """The share of its stage that is left once `taken` of its own decisions are made."""
        return 1 - (self.start + taken - self.stage_start) / (self.stage_end - self.stage_start)


def _round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit


def plan_stages(training: Training) -> list[Stage]:
    """Plan the stages in whole updates, and for ppo with an mlp in whole segments."""
    stages, done = [], 0
    has_equal_segments = (training.trainer, training.network) == ("ppo", "mlp")

    def add(name: str, decisions: int, update: int) -> int:
        if decisions <= 0:
            return 0
        segment = _round_up(min(training.checkpoint_steps, decisions), update)
        decisions = _round_up(decisions, segment if has_equal_segments else update)
        stages.append(Stage(name, decisions, segment))
        return decisions

    add("imitation", training.imitate, training.n_envs)
    for steps in (*training.extended_from, training.steps):
        done += add("ppo", steps - done, training.n_envs * training.n_steps)
    return stages


def planned_steps(training: Training) -> int:
    return sum(stage.decisions for stage in plan_stages(training))


def within_budget(training: Training, budget: int) -> Training:
    """Shorten the last stage until rounding up no longer takes it past `budget` decisions."""
    while (planned := planned_steps(training)) > budget:
        last = plan_stages(training)[-1]
        key, steps = ("steps", training.n_steps) if last.name == "ppo" else ("imitate", 1)
        shorter = (
            training.model_copy(update={key: last.decisions - fewer})
            for fewer in (steps * training.n_envs, last.segment)
        )
        training = next(own for own in shorter if planned_steps(own) < planned)
    return training


def with_rule_sets(rule_sets: list[Rules], training: Training) -> Training:
    """Add all rule sets but the first to the training's `also_rules`."""
    texts = spelt_rules(rule_sets[1:], rule_sets[0])
    return Training.parse(training.model_dump() | {"also_rules": [*training.also_rules, *texts]})
