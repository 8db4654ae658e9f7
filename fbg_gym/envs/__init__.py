"""The envs. Make them by id, with ``gymnasium.make``."""
