"""Pictures of a descent and of a model, as SVG or PNG."""

from service.plots.catalogue import KINDS, draw, draw_cost, obstacle
from service.plots.subject import MIMETYPES, Choices, Format, Subject

__all__ = ["KINDS", "MIMETYPES", "Choices", "Format", "Subject", "draw", "draw_cost", "obstacle"]
