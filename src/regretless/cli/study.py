"""`regretless study`."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from regretless.cli import options, terminal
from regretless.cli.declared import given, takes
from regretless.cli.progress import bars
from regretless.core.options import declared
from regretless.jobs.follow.options import DeskOptions, FollowOptions

PAPER, WHERE = "The paper's parameters", "Where it runs"
NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")

Numbers = list[float] | None
Texts = list[str] | None


def _paper(text: str) -> Any:
    return Option(help=text, rich_help_panel=PAPER)


class ListingNumbers(TyperCommand):
    """Reads `--variance 1 0.5` as `--variance 1 --variance 0.5`, where 0.5 would be taken for a file."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        repeatable = {name for each in self.params if each.multiple for name in each.opts}
        spelled: list[str] = []
        for word in args:
            if len(spelled) > 1 and spelled[-2] in repeatable and NUMBER.fullmatch(word):
                spelled.append(spelled[-2])
            spelled.append(word)
        return super().parse_args(ctx, spelled)


@takes(
    FollowOptions,
    declared(DeskOptions).keys()
    - {"seed", "covariance", "holdings", "units", "groups", "volume", "fill_prices"},
    ["save"],
)
def study(
    prices: Annotated[
        list[Path] | None,
        Argument(help="A table of prices, or one file per asset. Default: a simulated pair."),
    ] = None,
    strategies: options.Strategies = None,
    follower: Annotated[Texts, Option(metavar="SPEC", help="A follower. Repeat it to compare.")] = None,
    trials: Annotated[int | None, Option(help="How many windows are drawn. Default 1000.")] = None,
    length: Annotated[int | None, Option(help="The moves in a window. Default 5000.")] = None,
    variance: Annotated[Numbers, _paper("R, the square of --max-vol. Default 1, 0.5 and 0.1.")] = None,
    gamma: Annotated[Numbers, _paper("The noise on the directional expert's signal. Default 0.002.")] = None,
    eta: Annotated[Numbers, _paper("The learning rate of pewr and cfll. The paper's is 0.05.")] = None,
    workers: Annotated[
        int | None, Option(help="Threads. Default: one a core.", rich_help_panel=WHERE)
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run on.", rich_help_panel=WHERE)
    ] = None,
    json: options.Json = False,
    **others: Any,
) -> None:
    """Run followers on many random windows. By default this is the PEWR paper's experiment.

    Give a limit, a cost or a parameter several values to try every combination, each on the same windows.

    Examples:

    regretless study

    regretless study pair.csv --variance 0.5 0.1 --trials 20000 --out run

    regretless study prices.csv --strategy carry.csv --strategy momentum --length 250 --max-vol 1000 --max-trade 50

    regretless study pair.csv --trials 1000000 --scheduler tcp://127.0.0.1:8786
    """
    keywords = given(
        {name: value for name, value in locals().items() if name not in ("json", "others")} | others
    )
    from regretless.jobs.study.api import study

    with bars() as progress:
        result = study(**keywords, progress=progress)
    terminal.print_result(result, json)
