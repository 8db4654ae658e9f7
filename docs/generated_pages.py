"""A Sphinx extension that writes a page per env, from its docstring, and the course's notebooks."""

import inspect
from pathlib import Path
from typing import Any

import gymnasium as gym
from sphinx.ext.napoleon import Config, GoogleDocstring

from fbg_agents.experiments.catalogue import catalogue
from fbg_agents.teaching import picture
from fbg_agents.teaching.course import notebooks, write_course
from fbg_gym.envs.registry import RANKED_IDS
from fbg_gym.wrappers import ranked_ids

WHEN = {
    "informed": "before the round (informed)",
    "uninformed": "after the round (uninformed)",
    "hidden": "never (hidden)",
}


def env_page(entry: dict[str, Any]) -> str:
    """The page of one id, in reStructuredText."""
    env_id = entry["id"]
    made = gym.make(env_id)
    env = made.unwrapped
    documented = ranked_ids.make if env_id in RANKED_IDS else type(env)
    body = (inspect.getdoc(documented) or "").partition("\n")[2]
    title = env_id.removeprefix("FeedbackGraph-")
    fits = ", ".join(
        rf"``{name}``\*" if name in entry["notes"] else f"``{name}``" for name in entry["agents"]
    )
    space = made.observation_space
    if isinstance(space, gym.spaces.Dict):
        keys = ", ".join(f"``{key}`` [{box.shape[0]}]" for key, box in space.items())
    else:
        keys = f"a Box [{space.shape[0]}]"
    return f"""{title}
{"=" * len(title)}

{entry["summary"]}

.. image:: {env_id}.png
   :alt: A round of {env_id}

.. code-block:: python

   env = gym.make("{env_id}")

{GoogleDocstring(body, Config(napoleon_use_param=False))}

As it comes
-----------

:Actions: {entry["n_arms"]:,}
:Rounds: {entry["horizon"]:,}
:Graph shown: {WHEN[entry["reveal"]]}
:Observation: {keys}
:Regret: {env.game.run(0).ledger.kind}
:Agents that fit: {fits}

A star marks an agent that runs with a caveat; ``fbg list {env_id}`` gives it. For the options and
observations that envs share, see :doc:`/envs`.
"""


def write_pages(app: Any) -> None:
    """Write each id's page and picture."""
    folder = Path(app.srcdir) / "generated"
    folder.mkdir(exist_ok=True)
    for entry in catalogue()["envs"]:
        (folder / f"{entry['id']}.rst").write_text(env_page(entry), encoding="utf-8")
        problem = RANKED_IDS.get(entry["id"], entry["id"])
        view = "learner" if problem.split("-")[1].lower() in WHEN else "teacher"
        picture(problem, view=view).save(folder / f"{entry['id']}.png")


def write_lessons(app: Any) -> None:
    """Put the notebooks of the package, the only ones under version control, into docs/course."""
    folder = Path(app.srcdir) / "course"
    for stale in [*folder.glob("*.ipynb"), *folder.glob("solutions/*.ipynb")]:
        stale.unlink()
    write_course(folder, notebooks(solutions=True))


def link_lessons(app: Any, name: str, source: list[str]) -> None:
    """In a clone, links lead to the package's notebooks; on the site, to their executed copies."""
    if name == "course/index":
        source[0] = source[0].replace("](../../agents/fbg_agents/teaching/lessons/", "](")


def setup(app: Any) -> dict[str, bool]:
    app.connect("builder-inited", write_lessons)
    app.connect("builder-inited", write_pages)
    app.connect("source-read", link_lessons)
    return {"parallel_read_safe": True}
