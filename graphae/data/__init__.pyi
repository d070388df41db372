from .convert import as_graph as as_graph
from .encoding import FeatureEncoding as FeatureEncoding
from .graph import Graph as Graph
from .splits import HeldOut as HeldOut
from .splits import hold_out as hold_out
from .splits import non_edges as non_edges
