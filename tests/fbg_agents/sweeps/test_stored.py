"""Files that version 0.2.0 wrote. Their agents have options that no longer exist."""

import shutil
from pathlib import Path

import pytest

from fbg_agents import load_results

STORED = Path(__file__).parent / "stored" / "retired-options"


def test_results_that_name_retired_options_open(tmp_path):
    results = load_results(STORED / "option-b.npz")
    assert results.final_regret("auer-n:b=2").mean() == pytest.approx(3.60, abs=0.005)
    sweep = load_results(shutil.copytree(STORED, tmp_path / "results"))
    assert not sweep.missing
    assert sweep["informed"].final_regret("ids-n:samples=10").max() == pytest.approx(6.3, abs=0.05)
    assert "auer-n:b=2" in sweep.report().read_text()


def test_more_correct_answers_are_still_better():
    for stored in load_results(STORED / "correct.npz"), load_results(STORED):
        assert stored.summary(metric="correct")["worst"].tolist() == [0]
        assert stored.summary(metric="capped")["worst"].tolist() == [1]
