import pytest
import typer
from typer.testing import CliRunner

from mathflow_models.errors import UserError
from mathflow_models.plotting import plot
from mathflow_models.plotting.command import plot_command


def run(*arguments):
    app = typer.Typer()
    app.command(context_settings={"ignore_unknown_options": True})(plot_command)
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def test_it_writes_what_a_model_would_see(tmp_path):
    out = tmp_path / "new" / "graph.png"
    options = ("--bounds", "-pi,3,-5,5", "--label", "zeros", "--probe", "-1,2", "--out", out)
    result = run("-x^2+4cos(0)", "2+3", *options)
    expected = plot(
        {
            "expressions": ["-x^2+4cos(0)", "2+3"],
            "bounds": {"left": "-pi", "right": 3, "bottom": -5, "top": 5},
            "probe_points": [{"x": -1, "y": 2}],
            "label_zeros": True,
        }
    )
    assert out.read_bytes() == expected.png
    for part in (expected.feedback, "zeros: (-2, 0), (2, 0)", "values: 5"):
        assert part in result.output


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["y=kx"], "Undefined: k"),
        (["y=x", "--bounds", "1,2"], "LEFT,RIGHT,BOTTOM,TOP"),
        (["y=x", "--lable", "zeros"], "No such option: --lable"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, arguments, advice):
    error = run(*arguments, "--out", tmp_path / "graph.png").exception
    assert isinstance(error, UserError)
    assert advice in str(error)
    assert not list(tmp_path.iterdir())
