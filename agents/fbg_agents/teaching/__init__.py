"""For a course: a check of one's own agent, episodes as pictures, and a game in the terminal."""

from fbg_agents.teaching.checking import check_agent
from fbg_agents.teaching.recording import picture, record

__all__ = ["check_agent", "picture", "record"]
