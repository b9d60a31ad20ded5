import pytest

from hub_upload.folder import built_files
from tests.support.datasets import write
from tests.support.hub_folders import build, everything_in, refusal, write_checkpoint


def test_an_earlier_build_is_replaced(tmp_path):
    build("metric", "--out", out := tmp_path / "cot_e", "--repo", "lab/first")
    build("metric", "--out", out)
    assert built_files(out) == ["README.md", "cot_e.py", "index.html"]
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize(("name", "why"), [("README.md", "edited"), ("my/notes", "not built by")])
def test_the_user_s_own_work_is_never_replaced(name, why, tmp_path):
    build("metric", "--out", out := tmp_path / "cot_e")
    write(out / name, "mine")
    before = everything_in(out)
    assert why in refusal("metric", "--out", out)
    assert everything_in(out) == before


def test_a_build_of_another_kind_is_not_replaced(tmp_path):
    build("model", write_checkpoint(tmp_path / "model"), "--out", out := tmp_path / "out")
    assert "not built by `hub metric`" in refusal("metric", "--out", out)


def test_a_failed_build_leaves_the_earlier_one(tmp_path):
    source = write_checkpoint(tmp_path / "model")
    build("model", source, "--out", out := tmp_path / "out")
    before = everything_in(out)
    assert "--license" in refusal("model", source, "--out", out, "--license", "not an id")
    assert everything_in(out) == before
    assert sorted(tmp_path.iterdir()) == [source, out]


@pytest.mark.parametrize("out", ["model", "model/inside", "."])
def test_the_source_is_not_built_over(out, tmp_path):
    assert "overlaps" in refusal(
        "model", write_checkpoint(tmp_path / "model"), "--out", tmp_path / out
    )


@pytest.mark.parametrize("file", ["chat_template.jinja", "model.safetensors"])
@pytest.mark.parametrize("secret", ["sk-0123456789abcdef", "/home/somebody/models"])
def test_a_key_or_path_in_a_copied_file_stops_the_build(file, secret, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789abcdef")
    monkeypatch.setenv("HOME", "/home/somebody")
    content = len(secret).to_bytes(8, "little") + secret.encode()
    source = write_checkpoint(tmp_path / "model", **{file: content})
    message = refusal("model", source, "--out", tmp_path / "out")
    assert f"{file} would publish" in message
    assert "sk-" not in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "why"),
    [(["--push"], "needs --repo"), (["--repo", "a b"], "OWNER/NAME"), (["--pr"], "Add --push")],
)
def test_slips_in_the_upload_options_stop_at_once(options, why, tmp_path):
    assert why in refusal("metric", "--out", tmp_path / "cot_e", *options)
    assert list(tmp_path.iterdir()) == []
