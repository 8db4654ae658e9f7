"""The code taken from a notebook holds every statement that gives the class its behaviour."""

import json

import pytest

from fbg_agents.teaching.notebook_code import versions_of

ANSWER = "class Answer:\n    def rate(self): return RATES[-1]\n"


@pytest.mark.parametrize(
    "cells",
    [
        ["RATES = {-1: 1}", "RATES.update({-1: 2})", ANSWER],
        ["RATES = []\nfor i in range(3):\n    RATES.append(i)", ANSWER],
        ["def set_up():\n    global RATES\n    RATES = [2]\nset_up()", ANSWER],
        ["print(RATES := [2])", ANSWER],
        ["RATES = [2]\nRATES: list", ANSWER],
        ["RATES = [2]", "%%prun\n" + ANSWER],
        ["RATES = [2]", "from __future__ import annotations", ANSWER.replace("self", "s: Me")],
        ["RATES = [1]", ANSWER, "setattr(Answer, 'rate', lambda self: 2)", "check_agent(Answer)"],
        ["RATES = [1]", ANSWER, "def rate(self): return 2\nAnswer.rate = rate"],
        ["RATES = [2]", ANSWER, "mine = Answer()\ncheck_agent(mine)", "RATES = [3]\n" + ANSWER],
        ["RATES = [2]", "others = [missing for RATES in missing]", ANSWER],
    ],
)
def test_the_class_is_as_the_notebook_made_it(tmp_path, cells):
    path = tmp_path / "work.ipynb"
    path.write_text(json.dumps({"cells": [{"cell_type": "code", "source": c} for c in cells]}))
    space = {}
    exec(versions_of(path, "Answer")[0], space)
    assert space["Answer"]().rate() == 2
