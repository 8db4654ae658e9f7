"""Plays agents through episodes."""
