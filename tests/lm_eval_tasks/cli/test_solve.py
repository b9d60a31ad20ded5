from tests.support.datasets import png, write
from tests.support.running import mathflow, pairs, pipeline
from tests.support.server import failure


def test_solve_shows_ei_rp_and_the_answer(server, tmp_path, capsys):
    server.in_turn("AB = 3", "BC = 4", "[bold]\x1b[2JAnswer: 5")
    image = write(tmp_path / "a.png", png(9))
    options = ["--question", "Find AC.", "--model_args", pairs(pipeline(server))]
    assert mathflow("solve", image, *options) == 0
    assert capsys.readouterr().out == (
        "== EI (read from the diagram)\nAB = 3\n\n== RP (derived from it)\nBC = 4\n\n"
        "== Answer\n[bold]\\x1b[2JAnswer: 5\n\n"
    )
    assert [request.shades for request in server.requests] == [[9], [9], []]
    assert "b.png" in mathflow("solve", tmp_path / "b.png", *options)
    server.in_turn(failure(400, "too odd"))
    assert "too odd" in mathflow("solve", write(image, png(8)), *options)
