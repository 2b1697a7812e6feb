import ast
import inspect
import typing

from regretless.core.options import declared
from regretless.jobs.study import options


def test_a_type_checker_is_told_of_every_axis():
    """An option whose own type takes no list must be widened in `StudyOptions`."""
    tree = ast.parse(inspect.getsource(options))
    (told,) = (each for each in ast.walk(tree) if getattr(each, "name", None) == "StudyOptions")
    widened = {line.target.id for line in told.body if isinstance(line, ast.AnnAssign)}
    hints = {key: typing.get_args(declared(options.Declared)[key].hint)[0] for key in options.AXES}
    scalar = {key for key, hint in hints.items() if typing.Any not in (hint, *typing.get_args(hint))}
    assert "delay" in scalar and scalar <= widened <= set(options.AXES)
