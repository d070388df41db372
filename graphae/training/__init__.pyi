from .batches import full_graph_batches as full_graph_batches
from .devices import pick_device as pick_device
from .devices import seeded as seeded
from .loop import History as History
from .loop import Plan as Plan
from .loop import diverged as diverged
from .loop import train as train
