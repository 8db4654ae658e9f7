"""For a course: a check of one's own agent, episodes as GIFs, and a game in the terminal."""

from fbg_agents.teaching.checking import check_agent

__all__ = ["check_agent"]
