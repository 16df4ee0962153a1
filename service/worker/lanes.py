"""The main worker takes every job in turn. While a long one occupies it, an express worker takes
the small ones. The two share the memory budget.
"""

from dataclasses import dataclass, field, replace

from service.settings import Settings
from service.worker.vitals import Vitals

EXPRESS_MEMORY_SHARE = 1 / 8


@dataclass(frozen=True)
class Lane:
    vitals: Vitals = field(default_factory=Vitals)
    # For an express worker, the main worker's vitals.
    main_vitals: Vitals | None = None

    @property
    def express(self) -> bool:
        return self.main_vitals is not None

    @property
    def name(self) -> str:
        return "express" if self.express else "main"

    @property
    def is_open(self) -> bool:
        """Small jobs run one by one, in their order, unless a long one is in their way."""
        return self.main_vitals is None or bool(self.main_vitals.occupied)

    def share_of(self, settings: Settings) -> Settings:
        express_bytes = int(settings.fit_memory_bytes * EXPRESS_MEMORY_SHARE)
        if self.express:
            # On a cluster, each of its passes would wait for one of the long job's.
            return replace(settings, fit_memory_bytes=express_bytes, dask_address=None)
        return replace(settings, fit_memory_bytes=settings.fit_memory_bytes - express_bytes)
