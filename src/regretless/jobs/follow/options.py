"""The options of jobs that trade: named strategies, keywords sorted by owner, and a TOML file of them."""

import dataclasses
import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from regretless.algorithms.portfolios import PORTFOLIOS, Portfolio, as_portfolio
from regretless.algorithms.strategies import STRATEGIES, Strategy
from regretless.core.errors import InputError, unknown
from regretless.data import Reading
from regretless.jobs.follow.settings import Terms
from regretless.jobs.follow.strategies import Source

DEFAULT_FOLLOWER = "blend"
MOST_STRATEGIES = 100_000


def split_options(options: Mapping[str, Any], also: Iterable[str] = ()) -> tuple[Terms, Any]:
    """Return the desk's terms and the reader's options. `also` names the job's own, for the error."""
    terms, reading = [field.name for field in dataclasses.fields(Terms)], list(Reading.__annotations__)
    for key in options.keys() - {*terms, *reading}:
        raise unknown("setting", key, [*terms, *reading, *also])
    given = {key: value for key, value in options.items() if value is not None}
    return Terms(**{key: given[key] for key in terms if key in given}), {
        k: given[k] for k in reading if k in given
    }


def name_strategies(strategies: Any) -> tuple[dict[str, Source], dict[str, Any]]:
    """Return each strategy's source by name, and the frames or files of those whose targets the user gives."""
    if isinstance(strategies, Mapping):
        pairs = [(str(name), each) for name, each in strategies.items()]
    else:
        listed = strategies if isinstance(strategies, list | tuple) else [strategies]
        pairs = [(_own_name(each), each) for each in listed if each is not None]
    if not 0 < len(pairs) <= MOST_STRATEGIES:
        raise InputError(
            f"give from 1 to {MOST_STRATEGIES:,} strategies: files of target positions, or specs such as momentum"
        )
    sources: dict[str, Source] = {}
    for name, each in pairs:
        if name in sources:
            raise InputError(f"two strategies are named {name!r}")
        if name == "book":
            raise InputError("a strategy cannot be named 'book': the follower's own P&L has that name")
        sources[name] = _source(each)
    return sources, {name: each for name, each in pairs if sources[name] is None}


def _own_name(strategy: Any) -> str:
    if (source := _source(strategy)) is not None:
        return strategy if isinstance(strategy, str) else str(source)
    if not isinstance(strategy, str | os.PathLike):
        raise InputError('a table of targets needs a name: give the strategies as {"name": table}')
    return Path(os.fspath(strategy).removesuffix(".gz")).stem


def _source(strategy: Any) -> Source:
    if isinstance(strategy, Strategy | Portfolio):
        return strategy
    if not isinstance(strategy, str):
        return as_portfolio(strategy) if callable(strategy) else None
    name = strategy.partition(":")[0].strip().lower()
    if name in STRATEGIES.members:
        return STRATEGIES.parse(strategy)
    if os.path.exists(strategy) or "." in name or "/" in name:  # noqa: PTH110 (a spec may be too long a path)
        return None
    if name in PORTFOLIOS.members:
        return PORTFOLIOS.parse(strategy)
    raise unknown("strategy or file", name, [*STRATEGIES.members, *PORTFOLIOS.members])


def read_config(path: str | Path | None) -> dict[str, Any]:
    """Return a TOML file's settings. Its paths are taken from its own folder."""
    if path is None:
        return {}
    try:
        written = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None
    folder = Path(path).parent

    def locate(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: locate(each) for key, each in value.items()}
        if isinstance(value, list):
            return [locate(each) for each in value]
        return folder / value if isinstance(value, str) and os.path.isfile(folder / value) else value  # noqa: PTH113

    settings = {}
    for spelled, value in written.items():
        key = {"strategy": "strategies"}.get(spelled, spelled.replace("-", "_"))
        if key in settings:
            raise InputError(f"{path}: {spelled} is set twice")
        if key in ("out", "save") and not isinstance(value, str):
            raise InputError(f"{path}: {spelled} must be a path, in quotes")
        settings[key] = folder / value if key in ("out", "save") else locate(value)
    return settings
