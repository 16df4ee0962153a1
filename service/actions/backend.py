"""What every action works on. It has no connection or thread until it is used, so it may fork."""

from service.actions.cache import Cache
from service.settings import Settings
from service.store.database import Database
from service.store.files import DatasetFiles
from service.store.signals import Signals


class Backend:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self.database = Database(settings.database_url, settings.data_dir)
        self.files = DatasetFiles(settings.data_dir, settings.storage_url)
        self.signals = Signals(self.database, settings.data_dir)
        self.cache = Cache(self.database)
