"""The public names that other packages define. A lazy export can only name a module of its own package."""

from kg.conceptnet.sources import import_dump as import_dump
from kg.edits import Edit as Edit
from kg.export import export_graph as export_graph
from kg.graph import Graph as Graph
from kg.label_files import read_labels as read_labels
from kg.picture import draw_neighbourhood as draw_neighbourhood
from video.framing import Framing as Framing
from video.sampling import Sampling as Sampling
from video.sources import Frame as Frame
from video.sources import frames as frames
from zsar_base.errors import InternalError as InternalError
from zsar_base.errors import UsageError as UsageError
from zsar_base.errors import ZsarError as ZsarError
