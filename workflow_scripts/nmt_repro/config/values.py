"""The kinds of value in a config, and the base of all its entries."""

import re
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from nmt_repro.errors import unknown

T = TypeVar("T")
S = TypeVar("S", bound="Settings")

MAX_NAME = 100
NAME_PATTERN = rf"[A-Za-z0-9][A-Za-z0-9_.\-]{{0,{MAX_NAME - 1}}}"
# Stored settings are read through this table, so it never grows. languages.py knows all codes.
_TWO_LETTERS = dict(zho="zh", chi="zh", cmn="zh", cn="zh", jpn="ja", jp="ja", kor="ko")
_THOUSANDS = re.compile(r"\d{1,3}\.000")


class Numeral:
    """A number of a config file, which prints as it was written: 1.10 may well be a name."""

    text: str

    def written(self, text: str) -> "Numeral":
        self.text = text
        return self

    def __str__(self) -> str:
        return self.text


def fault(message: str, *keys: str) -> PydanticCustomError:
    """A validation error about `keys`, below the mapping that is being validated."""
    return PydanticCustomError("config", "{message}", {"message": message, "keys": keys})


def check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise fault(f"'{name}' cannot name a folder. Use up to 100 letters, digits, _ . and -.")
    return name


def _check_language(code: str) -> str:
    if not re.fullmatch(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]+)*", code):
        raise fault(f"'{code}' is not a language code such as de, en or zh-CN.")
    language = re.split("[-_]", code)[0].lower()
    return _TWO_LETTERS.get(language, language)


def _no_repeats(values: list[T]) -> list[T]:
    for index, value in enumerate(values):
        if value in values[:index]:
            raise fault(f"{value} is listed twice.")
    return values


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _not_a_count(seeds: Any) -> Any:
    if isinstance(seeds, int) and seeds > 1:
        raise fault(f"list the seeds, as [1, 2, 3], or as [{seeds}] for that one alone.")
    return seeds


Name = Annotated[str, AfterValidator(check_name)]
Language = Annotated[str, AfterValidator(_check_language)]
Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Listed = Annotated[list[T], BeforeValidator(_as_list)]  # a single value needs no brackets
Several = Annotated[
    list[T], Field(min_length=1), BeforeValidator(_as_list), AfterValidator(_no_repeats)
]
Seeds = Annotated[Several[Seed], BeforeValidator(_not_a_count)]
MaxSeeds = Annotated[int, Field(gt=1, le=100)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _check_as_written(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                context = {"message": unknown("key", key, cls.model_fields), "keys": (key,)}
                raise PydanticCustomError("unknown_key", "{message}", context)
            is_whole = re.search(r"\bint\b", kind := str(cls.model_fields[key].annotation))
            if is_whole and "float" not in kind and _THOUSANDS.fullmatch(text := str(data[key])):
                raise fault(f"{text} would be {text[:-4]}. Write it without the dot.", key)
        return data

    def part(self, kind: type[S], **changes: Any) -> S:
        """The settings that `kind` knows, as a `kind`."""
        return kind(**self.model_dump(include=set(kind.model_fields)) | changes)
