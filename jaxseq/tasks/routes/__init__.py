"""Vehicle routes."""

from jaxseq.tasks.routes.instance import Customers
from jaxseq.tasks.routes.reading import read_cvrplib, read_routings, write_routes

__all__ = ["Customers", "read_cvrplib", "read_routings", "write_routes"]
