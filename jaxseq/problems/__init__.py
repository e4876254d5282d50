"""What may be chosen, and what it earns."""

from jaxseq.problems.checking import check_problem
from jaxseq.problems.geometry.delaunay import Delaunay
from jaxseq.problems.geometry.edge_delaunay import EdgeDelaunay
from jaxseq.problems.geometry.edge_hull import EdgeHull
from jaxseq.problems.geometry.hull import ConvexHull
from jaxseq.problems.graph import Graph, bucket_graphs, graph_from_networkx
from jaxseq.problems.knapsack.problem import Items, Knapsack, paper_capacity, stack_items
from jaxseq.problems.pointing import LabelledPoints, random_symmetry, stack_labelled
from jaxseq.problems.points import Points, stack_points
from jaxseq.problems.problem import Named, OptionalMethods, Problem, Traits
from jaxseq.problems.python_reward import PythonReward
from jaxseq.problems.routes.building import routing_instance
from jaxseq.problems.routes.instance import RoutingInstance
from jaxseq.problems.routes.plain_cvrp import PlainCVRP
from jaxseq.problems.routes.problem import Routing, RoutingView
from jaxseq.problems.routes.windowed_cvrp import CVRP, Orders, stack_orders
from jaxseq.problems.shops.instance import Shop, stack_shops
from jaxseq.problems.shops.problem import JobShop
from jaxseq.problems.text.completion import Completion, Prompt
from jaxseq.problems.text.problem import Text, TextPair, bucket_texts, corrupt, stack_texts
from jaxseq.problems.text.typos import Typos
from jaxseq.problems.tours.masked import TSP
from jaxseq.problems.tours.supervised import SupervisedTSP
from jaxseq.problems.tours.windowed import Segments, WindowedTSP, random_piece, stack_segments
from jaxseq.problems.windows import Window

__all__ = [
    "CVRP",
    "TSP",
    "Completion",
    "ConvexHull",
    "Delaunay",
    "EdgeDelaunay",
    "EdgeHull",
    "Graph",
    "Items",
    "JobShop",
    "Knapsack",
    "LabelledPoints",
    "Named",
    "OptionalMethods",
    "Orders",
    "PlainCVRP",
    "Points",
    "Problem",
    "Prompt",
    "PythonReward",
    "Routing",
    "RoutingInstance",
    "RoutingView",
    "Segments",
    "Shop",
    "SupervisedTSP",
    "Text",
    "TextPair",
    "Traits",
    "Typos",
    "Window",
    "WindowedTSP",
    "bucket_graphs",
    "bucket_texts",
    "check_problem",
    "corrupt",
    "graph_from_networkx",
    "paper_capacity",
    "random_piece",
    "random_symmetry",
    "routing_instance",
    "stack_items",
    "stack_labelled",
    "stack_orders",
    "stack_points",
    "stack_segments",
    "stack_shops",
    "stack_texts",
]
