"""Scoring learned policies: SB3 models, torch modules and functions as entries of a comparison."""
