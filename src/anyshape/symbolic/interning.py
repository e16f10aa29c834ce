"""One object per distinct value, so that equality and hashing cost no more than identity."""

import os
from threading import RLock
from typing import Any, ClassVar, NoReturn, dataclass_transform
from weakref import WeakValueDictionary

_making = RLock()
os.register_at_fork(before=_making.acquire, after_in_parent=_making.release, after_in_child=_making.release)


class _Interning(type):
    _instances: "WeakValueDictionary[tuple[object, ...], Any]"

    def __call__(cls, *args: object, **named: object) -> Any:
        if not named and (known := cls._instances.get(args)) is not None:
            return known
        made = super().__call__(*args, **named)
        with _making:
            if not named and len(args) == len(made.__match_args__):
                return cls._instances.setdefault(args, made)
            made = cls._instances.setdefault(made.field_values(), made)
            if not named:
                cls._instances[args] = made
        return made


@dataclass_transform(frozen_default=True)
class Interned(metaclass=_Interning):
    """Subclasses are declared like frozen dataclasses, and their equal instances are the same object.

    They are not made by `dataclass`, which would compile code for each at every start-up.
    """

    __match_args__: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        own = (name for name, annotation in cls.__annotations__.items() if "ClassVar" not in str(annotation))
        cls.__match_args__ = tuple(dict.fromkeys([*cls.__match_args__, *own]))  # type: ignore[misc]
        cls._instances = WeakValueDictionary()

    def __init__(self, *args: object, **named: object) -> None:
        assert len(args) <= len(self.__match_args__)
        assert not named or named.keys() <= set(self.__match_args__[len(args) :])
        vars(self).update(zip(self.__match_args__, args), **named)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def field_values(self) -> tuple[object, ...]:
        return tuple([getattr(self, name) for name in self.__match_args__])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.field_values()))})"

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), self.field_values()
