"""One object per distinct value, so that equality and hashing cost no more than identity."""

from dataclasses import dataclass, fields
from typing import Any, dataclass_transform
from weakref import WeakValueDictionary


class _Interning(type):
    _instances: "WeakValueDictionary[tuple[object, ...], Any]"

    def __call__(cls, *args: object, **named: object) -> Any:
        if not named and (known := cls._instances.get(args)) is not None:
            return known
        made = super().__call__(*args, **named)
        made = cls._instances.setdefault(made.field_values(), made)
        if not named:
            cls._instances[args] = made
        return made


@dataclass_transform(frozen_default=True)
class Interned(metaclass=_Interning):
    """Subclasses are frozen dataclasses whose equal instances are the same object."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False)(cls)
        cls._instances = WeakValueDictionary()

    def field_values(self) -> tuple[object, ...]:
        return tuple(getattr(self, field.name) for field in fields(self))  # type: ignore[arg-type]

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), self.field_values()
