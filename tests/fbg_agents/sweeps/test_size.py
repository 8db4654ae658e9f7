"""Limits come before the work, and an input is read once and held once."""

import numpy as np
import pytest

from fbg_agents import run_experiment
from fbg_agents.experiments.packing import pack
from fbg_agents.sweeps.experiment import read_experiment
from fbg_agents.sweeps.plan import make_plan
from fbg_gym import InputError
from fbg_gym.io.files import InputFile

WIDE = {"grid": {"horizon": range(1, 1001)}}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"agents": [{"agent": "exp3", "grid": {"eta": range(1, 1001)}}]}, "1,000,000 pairs"),
        ({"agents": [{"agent": "exp3", "tune": {"eta": range(1, 1001)}}]}, "1,001,000 pairs"),
        ({"problems": [WIDE] * 201}, "201,000 pairs"),
        ({"seeds": 10**5}, "100,000,000 runs"),
        ({"seeds": range(10**12)}, "seeds: it lists"),
        ({"checkpoints": range(1, 10**12)}, "checkpoints: it lists"),
        ({"problems": [{"grid": {"horizon": range(10**12)}}]}, "1,000,000,000,000 points"),
        (
            {"seeds": 10**5, "checkpoints": 10**5, "problems": [{"horizon": 10**5}]},
            "2,000,000,000 numbers",
        ),
    ],
)
def test_what_is_too_large_is_refused_before_it_is_built(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        run_experiment({"agents": ["uniform"], "problems": [WIDE], **keys}, folder=tmp_path / "r")
    assert not (tmp_path / "r").exists()


@pytest.mark.parametrize("source", ["file", "array"])
def test_cells_share_one_copy_of_a_table_even_in_the_graphs_order(tmp_path, monkeypatch, source):
    table, reads = np.random.default_rng(0).random((3000, 3)).round(2), []
    np.savetxt(tmp_path / "t.csv", table, "%.2f", ",", header="c,b,a", comments="")
    (tmp_path / "g.csv").write_text("source,target\na,b\nb,a\nb,c\nc,b\n")
    real = InputFile.__init__
    monkeypatch.setattr(InputFile, "__init__", lambda *given: reads.append(1) or real(*given))
    losses = f"{tmp_path}/t.csv" if source == "file" else table
    problem = {"graph": f"{tmp_path}/g.csv", "losses": losses, "grid": {"instance_seed": [1, 2, 3]}}
    plan = make_plan(read_experiment({"agents": ["uniform"], "problems": [problem]}))
    tasks = [slot.candidates[0].scored.task for slot in plan.slots]
    tasks[2].make_env()
    assert len(reads) == (2 if source == "file" else 1)
    assert len({id(task.game.losses.tables()[0]) for task in tasks}) == 1
    parcels = [pack(task) for task in tasks]
    assert max(len(parcel.pickled) for parcel in parcels) < table.nbytes / 4
    assert len({tuple(map(id, parcel.arrays)) for parcel in parcels}) == 1
