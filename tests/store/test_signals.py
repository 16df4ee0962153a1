import os

from service.store.signals import Pipes, Signals


def test_a_signal_wakes_those_who_watch_its_topic(backend):
    sender = Signals(backend.database, backend.settings.data_dir)
    with backend.signals.watch("mine") as mine:
        assert mine.wait(90)  # Listening has begun.
        mine.clear()
        with backend.signals.watch("other") as other:
            sender.send("mine")
            assert mine.wait(90)
            assert not other.is_set()


def test_the_pipe_of_a_dead_listener_is_removed(tmp_path):
    os.mkfifo(tmp_path / "dead.open")
    Pipes(tmp_path).send("anything")
    assert list(tmp_path.iterdir()) == []
