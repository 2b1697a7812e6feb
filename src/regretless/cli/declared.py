"""Giving a command the options that its job declares."""

import inspect
import typing
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from regretless.core.options import Declaration, Function, declared


def takes(
    options: type, repeats: Collection[str] = (), omits: Collection[str] = ()
) -> Callable[[Function], Function]:
    """Spell out a command's `**options` from a TypedDict. Those in `repeats` may be given several times."""

    def spell_out(command: Function) -> Function:
        own = inspect.signature(command).parameters
        added = [
            _parameter(key, each, key in repeats)
            for key, each in declared(options).items()
            if key not in own and key not in omits
        ]
        parameters = [*(each for each in own.values() if each.kind is not each.VAR_KEYWORD), *added]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return spell_out


def given(options: Mapping[str, Any]) -> Any:
    """Return the options that were typed."""
    return {key: value for key, value in options.items() if value is not None and value != []}


def _parameter(key: str, declaration: Declaration, repeats: bool) -> inspect.Parameter:
    option, kind = declaration.option, declaration.option.typed_as or _plain_type(declaration.hint)
    flag = typer.Option(
        option.flag or f"--{key.replace('_', '-')}", help=option.help, rich_help_panel=option.panel
    )
    kind = list[kind] if repeats and kind is not bool else kind  # type: ignore[valid-type]
    return inspect.Parameter(
        key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, flag]
    )


def _plain_type(hint: Any) -> type:
    """Return the one type that an option has, or text if it has several."""
    kinds = _leaves(hint) - {type(None)}
    return kinds.pop() if len(kinds) == 1 and kinds <= {bool, int, float, Path} else str


def _leaves(hint: Any) -> set[Any]:
    parts = typing.get_args(hint)[: 1 if typing.get_origin(hint) is Annotated else None]
    return set().union(*map(_leaves, parts)) if parts else {hint}
