"""Feedback graphs: the graph itself, processes of graphs, file readers and invariants."""

from fbg_gym.graphs.convert import as_graph
from fbg_gym.graphs.given import GraphFunction, GraphSequence
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.graphs.readers import read_graph

__all__ = ["FeedbackGraph", "GraphFunction", "GraphSequence", "as_graph", "read_graph"]
