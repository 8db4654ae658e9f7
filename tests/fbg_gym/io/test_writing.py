"""No output replaces an input or another output, and a rewritten file keeps its mode."""

import errno
import os
from pathlib import Path

import psutil
import pytest

from fbg_gym import InputError
from fbg_gym.io.files_read import files_read
from fbg_gym.io.writing import atomic, check_outputs, claimed_stem, guarded


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a=1,b.csv").write_text("kept")


@pytest.mark.parametrize(
    "named",
    [
        Path("a=1,b.csv"),
        "./a=1,b.csv:skip=1",
        "mine.py:Agent:c=2,prior=a=1,b.csv,d=3",
        {"graph": ["star:3", "a=1,b.csv"]},
    ],
)
def test_an_input_is_found_wherever_an_option_names_it(named):
    with pytest.raises(InputError, match="is an input"):
        check_outputs([None, Path("a=1,b.csv").absolute()], [3, named])
    Path("b.csv").touch()
    check_outputs(["b.csv"], [named])


def test_two_outputs_cannot_share_a_file():
    with pytest.raises(InputError, match="Two outputs"):
        check_outputs(["x.csv", Path("x.csv").absolute()])


def test_a_file_that_was_read_is_not_replaced_even_if_no_option_names_it():
    with guarded(["a=1,b.csv"]):
        Path("a=1,b.csv").read_text()
        with pytest.raises(InputError, match="is an input"), atomic("a=1,b.csv"):
            pass
    assert Path("a=1,b.csv").read_text() == "kept"


def test_only_files_that_are_read_within_the_block_are_seen():
    with files_read() as found:
        Path("log").write_text("")
        Path("a=1,b.csv").read_bytes()
    Path("log").read_text()
    assert found == {os.path.abspath("a=1,b.csv")}


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_rewritten_file_keeps_its_mode_even_while_it_is_written(mode):
    os.chmod("a=1,b.csv", mode)
    with atomic("a=1,b.csv") as file:
        assert os.fstat(file.fileno()).st_mode & 0o777 == mode
        file.write(b"new")
    assert (os.stat("a=1,b.csv").st_mode & 0o777, Path("a=1,b.csv").read_text()) == (mode, "new")


def test_a_name_that_is_used_or_claimed_is_not_given_again():
    Path("r.png").touch()
    before, suffixes = set(os.listdir()), (".csv", ".png")
    with claimed_stem("r", suffixes) as first, claimed_stem("r", suffixes) as second:
        assert (first, second) == ("r-2", "r-3")
    assert set(os.listdir()) == before


def test_the_claim_of_a_process_that_died_does_not_count(monkeypatch):
    with claimed_stem("r", (".csv",)):
        monkeypatch.setattr(psutil, "pid_exists", lambda process: False)
        with claimed_stem("r", (".csv",)) as name:
            assert name == "r"


def test_a_failed_write_names_the_file_and_keeps_the_old_one():
    with pytest.raises(OSError, match=r"No space.*a=1,b\.csv"), atomic("a=1,b.csv"):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert os.listdir() == ["a=1,b.csv"] and Path("a=1,b.csv").read_text() == "kept"
