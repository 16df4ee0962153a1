"""What every action works on. It has no connection or thread until it is used, so it may fork."""

from pathlib import Path

from service.actions.cache import Cache
from service.actions.recording import Recorder
from service.settings import Settings
from service.store.database import Database
from service.store.files import DatasetFiles
from service.store.probe import DiskProbe
from service.store.signals import Signals


class Backend:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self.database = Database(settings.database_url, settings.data_dir)
        sqlite_file = Path(self.database.url.database or "") if self.database.is_sqlite else None
        # Only a directory with no lasting data is made again: others may be unmounted volumes.
        disposable = bool(settings.storage_url) and not sqlite_file
        self.files = DatasetFiles(settings.data_dir, settings.storage_url, disposable)
        self.disk = DiskProbe(self.files.directories, sqlite_file)
        self.signals = Signals(self.database, settings.data_dir)
        self.cache = Cache(self.database)
        self.recorder = Recorder(self.database)
