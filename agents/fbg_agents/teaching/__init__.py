"""For a course: a check of one's own agent, episodes as pictures, and a game to play."""

from fbg_agents.teaching.checking import check_agent
from fbg_agents.teaching.page import game_page
from fbg_agents.teaching.recording import picture, record

__all__ = ["check_agent", "game_page", "picture", "record"]
