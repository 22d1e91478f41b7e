"""Finding a config, and reading its keys as people write them."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from war_env import ruleset
from war_env.experiments.runs.config.agent_resolver import with_folders
from war_env.experiments.runs.config.keys import CONFIG_FILE, FORMAT, Config
from war_env.experiments.runs.config.places import Places
from war_env.experiments.runs.config.toml import flatten, parse_toml, read_toml, with_key
from war_env.support import checks, files
from war_env.support.numerals import as_number

STUDIES = Path(__file__).parents[2] / "configs"

Source = files.PathLike | Mapping[str, Any]
Overrides = Mapping[str, Any] | Sequence[str]


def study_names() -> list[str]:
    return sorted(path.stem for path in STUDIES.glob("*.toml"))


def study_titles() -> dict[str, str]:
    return {name: read_toml(STUDIES / f"{name}.toml")["title"] for name in study_names()}


def find_config(name: files.PathLike) -> Path:
    """A file, a run folder's own config, or a shipped study."""
    path = Path(name)
    study = STUDIES / f"{checks.plain_name(path.name.removesuffix('.toml'))[:100]}.toml"
    if path.is_file():
        return path
    if str(name) == path.name and not path.suffix and study.is_file():
        return study
    if (path / CONFIG_FILE).is_file():
        return path / CONFIG_FILE
    raise ValueError(
        f"there is no file {path}, and {checks.unknown('study', path.stem, study_names())}"
    )


def places_of(source: Source, out: Path | None) -> Places:
    if isinstance(source, Mapping):
        return Places([Path.cwd().resolve()], [Path.cwd().resolve()])
    return Places.around(find_config(source).parent, out)


def read_config(
    source: Source, overrides: Overrides, parse: Callable[[dict[str, Any]], Config], places: Places
) -> Config:
    """Read a config, and apply `overrides` to it.

    They are a mapping or texts such as "key=value". A dotted key reaches into a table.
    """
    if isinstance(source, Mapping):
        where, data = "config", dict(source)
    else:
        path = find_config(source)
        where, data = str(path), read_toml(path)
    try:
        data = _with_plain_keys(data)
        files.check_format("it", as_number(data.get("format", FORMAT)), FORMAT)
        pairs = overrides.items() if isinstance(overrides, Mapping) else map(_split, overrides)
        for key, value in pairs:
            _override(data, key, value)
        return with_folders(parse(data), places.agent_folder)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{where}: {error}") from None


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
        looks_listed = text.strip().startswith("[") or ("," in text and "=" not in text)
        is_list = looks_listed and key not in ("title", "description", "method")
        words = [word.strip(" \"'") for word in text.strip(" []").split(",")]
        return key, words if is_list else text.strip()


def _override(data: dict[str, Any], key: str, value: Any) -> None:
    spelt, (key,) = key.partition(".")[2] or key, flatten({key: None})
    table, dot, inner = ("rules", ".", key) if key in ruleset.FIELDS else key.partition(".")
    if not dot:
        data[key] = value
    elif not isinstance(data.setdefault(table, {}), dict):
        raise ValueError(f"cannot set {key}: {table} is not a table")
    elif table in ("rules", "sweep"):
        data[table] = flatten(data[table]) | flatten({spelt: value})
    else:
        data[table] = with_key(data[table], inner, value)
    name = checks.plain_name(inner if table == "rules" else key)
    if table != "sweep" and isinstance(data.get("sweep"), dict):
        # One value for a key that is swept takes the place of its sweep.
        swept = flatten(data["sweep"]).items()
        data["sweep"] = {
            k: v for k, v in swept if checks.plain_name(k).removeprefix("rules.") != name
        }
