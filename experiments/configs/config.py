"""An experiment's config: its keys, and reading it as people write it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from war_env import checks, files, ruleset
from war_env.agents.network import DESCRIPTION_FILE
from war_env.agents.training.config import Training
from war_env.experiments.configs.toml import flatten, parse_toml, read_toml
from war_env.experiments.measures.comparison import DEFAULT_GAMES
from war_env.experiments.measures.matches import MAX_GAMES
from war_env.policy import AGENTS, split_settings
from war_env.settings import Listed, Settings, Whole, as_number, choice

FORMAT = 1
KINDS = ("tournament", "statistics", "solve", "training")
STUDIES = Path(__file__).parent


def plain_value(value: Any) -> Any:
    """A value as it is meant: "3" and 3.0 are 3, and "True" is true."""
    if isinstance(value, str):
        value = {"true": True, "false": False}.get(value.strip().lower(), value.strip())
    return [plain_value(each) for each in value] if isinstance(value, list) else as_number(value)


def _plain_table(table: Any) -> Any:
    return (
        {k: plain_value(v) for k, v in flatten(table).items()} if isinstance(table, dict) else table
    )


Table = Annotated[dict[str, Any], BeforeValidator(_plain_table)]
Names = Annotated[tuple[str, ...], Listed, Field(max_length=64)]


class Config(Settings):
    """docs/experiments.md describes each key."""

    format: Whole = FORMAT
    title: str = Field("Experiment", max_length=200)
    description: str = Field("", max_length=10_000)
    kind: Annotated[str, choice("kind", KINDS)] = "tournament"
    preset: Annotated[str, choice("preset", ruleset.PRESETS)] = "classic"
    games: Whole = Field(DEFAULT_GAMES, ge=1, le=MAX_GAMES)
    seed: Whole = Field(0, ge=0, lt=2**63)
    seeds: Whole = Field(3, ge=1, le=100)
    agents: Names = ()
    against: Names = ()
    rules: Table = Field(default_factory=dict)
    training: Training = Training.parse({})
    sweep: Table = Field(default_factory=dict)
    cases: Annotated[tuple[Table, ...], Listed] = ()

    def resolved(self) -> dict[str, Any]:
        """Every key that counts for this kind, defaults included, as TOML can hold it."""
        unused = set() if self.kind == "training" else {"seeds", "training"}
        return self.model_dump(mode="json", exclude=unused)


def study_names() -> list[str]:
    return sorted(path.stem for path in STUDIES.glob("*.toml"))


def find_config(name: files.PathLike) -> Path:
    """A file, a run folder's own config, or a shipped study."""
    path = Path(name)
    study = STUDIES / f"{checks.plain_name(path.name.removesuffix('.toml'))[:100]}.toml"
    if path.is_file():
        return path
    if str(name) == path.name and not path.suffix and study.is_file():
        return study
    if (path / "config.toml").is_file():
        return path / "config.toml"
    raise ValueError(
        f"there is no file {path}, and {checks.unknown('study', path.stem, study_names())}"
    )


def read_config(
    source: files.PathLike | Mapping[str, Any], overrides: Mapping[str, Any] | Sequence[str] = ()
) -> Config:
    """`overrides` are keys and values, or "key=value"; a dotted key reaches into a table."""
    if isinstance(source, Mapping):
        where, home, data = "config", Path(), dict(source)
    else:
        path = find_config(source)
        where, home, data = str(path), path.parent, read_toml(path)
    try:
        data = _with_plain_keys(data)
        files.check_format("it", as_number(data.get("format", FORMAT)), FORMAT)
        pairs = overrides.items() if isinstance(overrides, Mapping) else map(_split, overrides)
        for key, value in pairs:
            _override(data, key, value)
        config = Config.parse(data)
        if config.kind != "training" and data.keys() & {"seeds", "training"}:
            raise ValueError(f'seeds and [training] need kind = "training", not "{config.kind}"')
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{where}: {error}") from None
    return with_folders(config, lambda name: _find_folder(name, home))


def _with_plain_keys(data: dict[str, Any]) -> dict[str, Any]:
    plain = {checks.plain_name(str(key)): value for key, value in data.items()}
    if len(plain) < len(data):
        raise ValueError("a key is given twice, in two spellings")
    for key in sorted(plain.keys() & ruleset.FIELDS):
        raise ValueError(f"{key} belongs under [rules]")
    return plain


def _split(setting: str) -> tuple[str, Any]:
    key, equals, text = setting.partition("=")
    if not equals:
        raise ValueError(f"--set takes key=value, not {checks.shown(setting)}")
    try:
        return key, parse_toml(f"value = {text}")["value"]
    except ValueError:
        # A shell takes the quotes off, so words and lists of words may go without.
        is_list = text.strip().startswith("[") or (
            "," in text and "=" not in text and key != "title"
        )
        words = [word.strip(" \"'") for word in text.strip(" []").split(",")]
        return key, words if is_list else text.strip()


def _override(data: dict[str, Any], key: str, value: Any) -> None:
    (key,) = flatten({key: None})
    table, dot, inner = ("rules", ".", key) if key in ruleset.FIELDS else key.partition(".")
    if not dot:
        data[key] = value
    elif isinstance(data.setdefault(table, {}), dict):
        data[table] = flatten(data[table]) | {inner: value}
    else:
        raise ValueError(f"cannot set {key}: {table} is not a table")
    name = inner if table == "rules" else key
    if table != "sweep" and isinstance(data.get("sweep"), dict):
        # One value for a key that is swept takes the place of its sweep.
        swept = flatten(data["sweep"]).items()
        data["sweep"] = {k: v for k, v in swept if k.removeprefix("rules.") != name}


def _find_folder(name: str, home: Path) -> str:
    """Agents' folders are looked for beside the config, then from the current folder."""
    if len(name) < 255 and checks.plain_name(name) not in AGENTS:
        for folder in (home / name, Path(name)):
            if (folder / DESCRIPTION_FILE).is_file():
                return str(folder.resolve())
    return name


def with_folders(config: Config, move: Callable[[str], str]) -> Config:
    """The config with `move` applied to each agent's name, less its settings."""

    def renamed(name: str) -> str:
        base = split_settings(name)[0]
        return move(base) + name[len(base) :]

    def moved(settings: Settings, *keys: str) -> dict[str, Any]:
        values = {key: getattr(settings, key) for key in keys}
        return {
            k: renamed(v) if isinstance(v, str) else tuple(map(renamed, v))
            for k, v in values.items()
        }

    training = config.training.model_copy(
        update=moved(config.training, "opponents", "teacher", "eval_opponent")
    )
    return config.model_copy(update={**moved(config, "agents", "against"), "training": training})
