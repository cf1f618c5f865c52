"""What data sets, kernels and estimators have in common: checked, named, frozen settings."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

from krbench._base.errors import bad_value, suggest


@dataclass(frozen=True, eq=False)
class Settings:
    """A frozen dataclass that refuses a misspelt field by its command-line key."""

    _prefix: ClassVar[str] = ""

    def __new__(cls, *args: Any, **given: Any) -> Self:
        known = [each.name for each in fields(cls)]
        # A subclass with an __init__ of its own, and no fields, checks its own arguments.
        owner = next(base for base in cls.__mro__ if "__init__" in vars(base))
        if "__dataclass_fields__" in vars(owner):
            for name in given.keys() - known:
                remedy = f"{cls.__name__} has no such key. {suggest(name, known)}"
                raise bad_value(cls._prefix + name, given[name], remedy)
            for below in cls.__mro__[: cls.__mro__.index(owner)]:
                for name in vars(below).keys() & known:
                    remedy = (
                        f"{below.__name__} sets it as a class attribute, which has no effect. Pass "
                        "it as an argument, or annotate it in a @dataclass(frozen=True)."
                    )
                    raise bad_value(cls._prefix + name, vars(below)[name], remedy)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        """Check the fields."""

    def _check(self, name: str, check: Any, *args: Any, **limits: Any) -> None:
        """Replace a field with `check(key, value, ...)`, its canonical form."""
        value = check(self._prefix + name, getattr(self, name), *args, **limits)
        object.__setattr__(self, name, value)


@dataclass(frozen=True, eq=False)
class Component(Settings):
    """A data set, kernel or estimator. `name` is its command-line name."""

    name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        # A subclass must never be taken for its parent in a table.
        if "name" not in vars(cls):
            cls.name = cls.__name__.lower()

    @property
    def _typeable(self) -> bool:
        """Whether a command line can give these settings. None can name a user's own objects."""
        return type(self).__module__.startswith("krbench.")

    def _settings(self) -> dict[str, Any]:
        """The fields that go in the table, by command-line key, as values that JSON can hold."""
        return {self._prefix + each.name: getattr(self, each.name) for each in fields(self)}
