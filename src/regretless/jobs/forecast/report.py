"""The report of `forecast`."""

from typing import TYPE_CHECKING

from regretless.output import drawing
from regretless.output.axes import axis
from regretless.output.drawing import FAINT, INK, Figure
from regretless.output.report import Chart, Report, Table, amount, count, percent, span, weights_chart

if TYPE_CHECKING:
    from regretless.jobs.forecast.result import ForecastResult


def forecast_report(result: "ForecastResult") -> Report:
    best, regret, (bound, basis) = result.experts.idxmin(), result.regret.iloc[-1], result.bound
    waiting = int(result.outcomes.isna().sum())
    notes = [
        f"There is no bound: {basis}." if bound is None else f"The bound is {basis}.",
        "Regret compares with the best expert, which is known only in hindsight. "
        "Low regret is no promise of good forecasts, or of profit.",
    ]
    if waiting:
        notes.insert(0, f"The last {count(waiting, 'row')} had no outcome yet: forecast, but not scored.")
    return Report(
        title=f"Forecast by {result.rule} with {result.loss_name} loss: "
        f"{count(len(result.experts), 'expert')}, {span(result.forecasts.index)}",
        verdict=f"The forecasts lost {amount(result.loss)} in all, {amount(abs(regret))} "
        f"{'more' if regret >= 0 else 'less'} than {best}, the best expert in hindsight.",
        headlines={
            "Loss": amount(result.loss),
            "Best expert's loss": amount(result.experts[best]),
            "Regret": amount(regret),
            "Bound on regret": amount(bound, "none"),
            "Last forecast": f"{result.forecasts.iloc[-1]:.6g}",
        },
        charts={
            "weights": weights_chart("Weights of the experts", result.weights),
            "regret": Chart(
                "Regret",
                "The loss so far, less the best expert's so far. Below zero, the mixture beats them all.",
                lambda: _regret(result),
            ),
            "forecasts": Chart("Forecasts and outcomes", "", lambda: _forecasts(result)),
        },
        tables=[_experts(result)],
        notes=notes,
    )


def _experts(result: "ForecastResult") -> Table:
    losses, rounds = result.experts.sort_values(kind="stable"), result.outcomes.count()
    rows = [
        [str(name), amount(loss), amount(loss / rounds), percent(weight)]
        for (name, loss), weight in zip(losses.items(), result.next_weights[losses.index], strict=True)
    ]
    return Table("Experts", ["Expert", "Loss", "Per round", "Next weight"], rows)


def _regret(result: "ForecastResult") -> Figure:
    index, bound = result.regret.index, result.bound.value
    traces = [drawing.line(index, result.regret, "regret", INK, width=2)]
    if bound is not None:
        traces.append(drawing.level(index, bound, "bound at the last round"))
    return drawing.over_time(index, traces, axis("Loss"), height=320)


def _forecasts(result: "ForecastResult") -> Figure:
    index = result.forecasts.index
    dots = {"mode": "markers", "marker": {"size": 4, "color": drawing.GREY, "opacity": 0.5}}
    traces = [
        drawing.line(index, result.outcomes, "outcome", FAINT) | dots,
        drawing.line(index, result.forecasts, "forecast", drawing.PALETTE[0]),
    ]
    return drawing.over_time(index, traces, axis("Value"), height=320)
