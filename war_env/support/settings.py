"""Typed settings: pydantic, with our tolerance for spelling and our kind of error message."""

from typing import Annotated, Any, TypeVar

import pydantic

from war_env.support import checks
from war_env.support.numerals import as_number

Model = TypeVar("Model", bound="Settings")


def _whole(value: Any) -> int:
    number = as_number(value)
    if type(number) is not int:
        raise ValueError(f"must be a whole number, not {checks.shown(value)}")
    return number


def as_list(value: Any) -> Any:
    """Wrap a single value in a list, where a list is expected."""
    return value if isinstance(value, list | tuple) else [value]


def choice(kind: str, known: Any) -> Any:
    return pydantic.BeforeValidator(lambda value: checks.one_of(kind, value, known))


Whole = Annotated[int, pydantic.BeforeValidator(_whole)]
Listed = pydantic.BeforeValidator(as_list)


class Settings(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, allow_inf_nan=False, validate_default=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        named = {checks.one_of("key", key, cls.model_fields): value for key, value in data.items()}
        if len(named) < len(data):
            raise ValueError("a key is given twice, in two spellings")
        return named

    @classmethod
    def parse(cls: type[Model], data: Any) -> Model:
        """The settings in `data`, or a plain ValueError that names the first wrong key."""
        try:
            return cls.model_validate(data)
        except pydantic.ValidationError as error:
            problem = error.errors()[0]
        key = ".".join(str(part) for part in problem["loc"] if isinstance(part, str))
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] not in ("value_error", "missing"):
            message += f", not {checks.shown(problem['input'])}"
        raise ValueError(f"{key}: {message}" if key else message)
