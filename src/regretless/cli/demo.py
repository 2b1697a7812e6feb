"""`regretless demo`."""

from regretless.cli import options, terminal


def demo(out: options.Out = None, json: options.Json = False) -> None:
    """Run four strategies on a capital and a volatility target, and an allocation, offline, on real currency prices.

    Example: regretless demo --out demo
    """
    from regretless.jobs.demo.api import demo
    from regretless.jobs.demo.result import CREDIT

    result = demo(out)
    if json:
        terminal.print_json(result.summary())
        return
    terminal.paragraphs(CREDIT)
    for run in (result.followed, result.allocated):
        terminal.say()
        terminal.print_result(run, False)
    terminal.say("", f"For the charts, open {out / 'report.html'}." if out else "For charts, add --out demo.")
