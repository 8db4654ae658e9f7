"""Gymnasium envs for online learning with feedback graphs."""
