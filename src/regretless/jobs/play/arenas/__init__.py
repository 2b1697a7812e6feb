"""An arena is one game's follower in its region, space or graph: which moves are legal, and how it makes its own."""

from typing import Any

from regretless.algorithms.followers import Follower
from regretless.algorithms.graphs import Graph
from regretless.algorithms.regions import as_region
from regretless.algorithms.spaces import Space
from regretless.core.errors import InputError
from regretless.jobs.play.arenas.base import Arena, Capture
from regretless.jobs.play.arenas.geodesic import GraphArena, SpaceArena
from regretless.jobs.play.arenas.straight import RegionArena

__all__ = ["Arena", "Capture", "open_arena"]


def open_arena(region: Any, max_step: float | None, follower: Follower) -> Arena:
    if follower.needs_market:
        raise InputError(f"{follower} needs prices and costs, which a game does not have: use blend or pewr")
    if isinstance(region, Graph):
        return GraphArena(region, max_step, follower)
    if isinstance(region, Space):
        return SpaceArena(region, max_step, follower)
    return RegionArena(as_region(region), max_step, follower)
