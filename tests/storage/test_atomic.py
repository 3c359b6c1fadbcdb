from pathlib import Path

import pytest

from nmt_repro.storage.atomic import replacing


@pytest.mark.parametrize("write", [Path.touch, Path.mkdir])
def test_a_failure_keeps_the_old_file_and_leaves_nothing_behind(write):
    with replacing(path := Path("new/file")) as partial:
        partial.write_text("old")
        assert not path.exists()
    with pytest.raises(KeyboardInterrupt), replacing(path) as partial:
        write(partial)
        raise KeyboardInterrupt
    assert list(path.parent.iterdir()) == [path] and path.read_text() == "old"
