"""The options of `play` and `Game`."""

from typing import Annotated, TypedDict

from regretless.core.options import Option, Output, Positive


class GameOptions(TypedDict, total=False):
    payoff_range: Annotated[
        tuple[float, float] | None,
        Option("The lowest and highest payoff of any state and action in a round. Only the bound uses it."),
    ]
    lipschitz: Annotated[
        Positive | None,
        Option(
            "The most by which two payoffs of one round differ, for each unit of distance between their "
            "states, whatever the actions. Only the bound uses it, and it is usually far tighter for it."
        ),
    ]


class PlayOptions(GameOptions, Output, total=False):
    pass
