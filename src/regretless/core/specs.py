"""Specs: an algorithm and its parameters, as an object or as the text `name:key=value,key=value`."""

import copy
import dataclasses
import functools
import importlib
import pkgutil
import types
import typing
from typing import Any, ClassVar, Generic, TypeVar

from regretless.core.errors import InputError, unknown


@dataclasses.dataclass(frozen=True)
class Spec:
    """A frozen dataclass whose fields are an algorithm's parameters.

    The first line of its docstring, its `guarantee` and its `source` are what `regretless list` prints.
    It checks its own values in `__post_init__`.
    """

    name: ClassVar[str]
    guarantee: ClassVar[str] = "none"
    source: ClassVar[str] = ""

    def __str__(self) -> str:
        """Return the shortest text that parses back to this spec."""
        given = [
            f"{field.name}={_spell(value)}"
            for field in dataclasses.fields(self)
            if (value := getattr(self, field.name)) is not field.default
            and _spell(value) != _spell(field.default)
        ]
        name = getattr(self, "name", type(self).__name__)
        return f"{name}:{','.join(given)}" if given else name


def _spell(value: Any) -> str:
    if isinstance(value, types.FunctionType) or type(value).__repr__ is object.__repr__:
        return getattr(value, "__name__", type(value).__name__)  # Its address would differ from run to run.
    return str(value).lower() if isinstance(value, bool) else str(value)


@dataclasses.dataclass(frozen=True)
class Own(Spec):
    """Stands in for a user's own object, which has `reset` and the `methods` of its kind."""

    methods: ClassVar[tuple[str, ...]]
    flags: ClassVar[tuple[str, ...]] = ()  # Those of the base class that the object, or its class, may set.

    template: Any = dataclasses.field(kw_only=True)

    def __post_init__(self) -> None:
        for flag in self.flags:
            given = (getattr(owner, flag, False) for owner in (self.template, type(self.template)))
            object.__setattr__(self, flag, any(value is True for value in given))

    def __str__(self) -> str:
        return _spell(self.template)

    def fresh(self, *arguments: Any) -> tuple[Any, Any]:
        """Return a copy for one run, so that runs share nothing, and what its `reset` returned."""
        try:
            copied = copy.deepcopy(self.template)
        except (TypeError, copy.Error) as error:
            raise InputError(
                f"each run takes a copy of {self}, which cannot be copied ({error}): make that part in reset"
            ) from None
        return copied, copied.reset(*arguments)


Kind = TypeVar("Kind", bound=Spec)


class Family(Generic[Kind]):
    """The specs of one kind that a package defines. Adding a file to the package adds a member."""

    def __init__(self, noun: str, base: type[Kind], package: str, own: type[Own] | None = None) -> None:
        self.noun, self.base, self.package, self.own = noun, base, package, own
        self._named = functools.lru_cache(self._read)  # Specs are frozen, so one can serve many runs.

    @functools.cached_property
    def members(self) -> dict[str, type[Kind]]:
        folder = importlib.import_module(self.package).__path__
        modules = [
            importlib.import_module(f"{self.package}.{found.name}") for found in pkgutil.iter_modules(folder)
        ]
        members = {
            member.name: member
            for module in modules
            for member in vars(module).values()
            if isinstance(member, type) and issubclass(member, self.base) and "name" in vars(member)
        }
        return dict(sorted(members.items()))

    def parse(self, spec: Any) -> Kind:
        """Return the object that a text names. One of ours is returned as it is, and a user's own is wrapped."""
        if self.own and self._is_own(spec, self.own):
            return self._wrap(spec, self.own)
        if isinstance(spec, self.base):
            return spec
        if not isinstance(spec, str):
            raise InputError(f"a {self.noun} is a spec such as {next(iter(self.members))!r}, not {spec!r}")
        return self._named(spec)

    def _read(self, spec: str) -> Kind:
        name, _, parameters = spec.partition(":")
        member = self.members.get(name.strip().lower())
        if member is None:
            raise unknown(self.noun, name, self.members)
        return member(**_read_parameters(member, parameters))

    def _is_own(self, spec: Any, own: type[Own]) -> bool:
        if isinstance(spec, Own):
            return False
        nameless = isinstance(spec, self.base) and not hasattr(spec, "name")
        return nameless or hasattr(spec, "reset") or all(hasattr(spec, method) for method in own.methods)

    def _wrap(self, spec: Any, own: type[Own]) -> Any:
        if isinstance(spec, type):
            raise InputError(f"a {self.noun} is an object, not a class: write {spec.__name__}()")
        needed = ("reset", *own.methods)
        if lacking := [method for method in needed if not callable(getattr(spec, method, None))]:
            raise InputError(
                f"a {self.noun} of your own needs the methods {', '.join(needed)}, "
                f"and {type(spec).__name__} lacks {' and '.join(lacking)}"
            )
        return own(template=spec)


_hints: Any = functools.cache(typing.get_type_hints)


def _read_parameters(member: type[Spec], text: str) -> dict[str, Any]:
    hints = _hints(member)
    keys = [field.name for field in dataclasses.fields(member)]
    values: dict[str, Any] = {}
    for pair in filter(str.strip, text.split(",")):
        key, equals, value = (part.strip() for part in pair.partition("="))
        if key not in keys:
            raise unknown(f"{member.name} parameter", key, keys)
        if not equals or key in values:
            raise InputError(f"{member.name}: give {key} once, as {key}=VALUE")
        values[key] = _read_value(f"{member.name}: {key}", value, hints[key])
    return values


def _read_value(name: str, text: str, hint: Any) -> Any:
    """Read a number or a flag where the field's type is one. Any other text is the spec's to interpret."""
    kinds = typing.get_args(hint) or (hint,)
    if bool in kinds:
        if text.lower() not in ("true", "false"):
            raise InputError(f"{name} must be true or false, not {text!r}")
        return text.lower() == "true"
    if str in kinds or not {int, float} & set(kinds):
        return text
    try:
        return float(text) if float in kinds else int(text)
    except ValueError:
        raise InputError(
            f"{name} must be a {'' if float in kinds else 'whole '}number, not {text!r}"
        ) from None
