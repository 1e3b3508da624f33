import stat

import pytest

from hepboost._atomic import atomic_write
from hepboost._optional import require


def test_a_missing_library_is_named_with_its_command():
    with pytest.raises(ModuleNotFoundError, match=r'no_such_library.*pip install "\.\[onnx\]"'):
        require("no_such_library.part", "onnx")


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    path = tmp_path / "model.json"
    path.write_text("old")

    def interrupted():
        with atomic_write(path) as scratch:
            scratch.write_text("ne")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_write_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "model.json", tmp_path / "latest.json"
    path.touch(0o600)
    link.symlink_to(path)
    with atomic_write(link) as scratch:
        scratch.write_text("new")
    assert (link.is_symlink(), path.read_text(), stat.S_IMODE(path.stat().st_mode)) == (True, "new", 0o600)
