from . import settings as settings
from .graph_autoencoder import GraphAutoencoder as GraphAutoencoder
from .graph_model import GraphModel as GraphModel
from .inputs import Inputs as Inputs
from .inputs import StructuralCodes as StructuralCodes
from .model import Model as Model
