"""One self-contained web page, to play a problem or to replay a run.

Python works everything out beforehand (``outcomes``, ``data``) and puts it into the page
(``writing``). The page's scripts only show it, and hold no algorithm.
"""

from fbg_agents.teaching.page.games import game_page, replay_page

__all__ = ["game_page", "replay_page"]
