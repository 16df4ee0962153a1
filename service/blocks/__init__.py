"""The design matrix, and the pass over row blocks that all work on rows is made of."""

from service.blocks.block import Block
from service.blocks.design import Design, Floats, Mask
from service.blocks.runners import Runner, Threads
from service.blocks.source import NoBlocksError, Source, add

__all__ = [
    "Block",
    "Design",
    "Floats",
    "Mask",
    "NoBlocksError",
    "Runner",
    "Source",
    "Threads",
    "add",
]
