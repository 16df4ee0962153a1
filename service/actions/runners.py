"""Where a fit runs: on this machine, within its memory budget, or on a Dask cluster."""

import math
from collections.abc import Callable
from dataclasses import replace

from service.descent.history import History
from service.model import Model
from service.notices import Notice
from service.settings import Settings
from service.training.options import Options

RAN_LOCALLY = Notice(
    "ran_locally",
    "Solver 'sgd' takes its steps one after another, so the job ran on one machine and not on the "
    "Dask cluster. Solvers 'auto' and 'gd' use the cluster.",
)


def run_fit(
    settings: Settings, options: Options, history: History, train: Callable[..., Model]
) -> Model:
    """`train` lacks only the arguments that say where it runs."""
    address = settings.dask_address
    if address and options.chosen_solver != "sgd":
        from service.blocks.cluster import connected

        with connected(address, history.stop_if_cancelled) as cluster:
            # Dask's workers have limits of their own, past which they spill blocks to disk.
            return train(memory_bytes=math.inf, runner=cluster)
    model = train(memory_bytes=settings.fit_memory_bytes, spill_to=settings.data_dir)
    return replace(model, warnings=[*model.warnings, RAN_LOCALLY]) if address else model
