import re
import signal

import pytest
from pytest import approx

from tests.running import Service, family, free_port, is_alive, ok, until


def worker_of(service):
    [*_, pid] = until(lambda: re.findall(r'"worker started","pid":(\d+)', service.log()))
    [worker] = [process for process in service.processes() if process.pid == int(pid)]
    return worker


def test_a_worker_that_dies_is_replaced(start):
    service = start()
    worker = worker_of(service)
    assert worker.nice() > service.server.nice()
    worker.kill()
    assert service.fit()["theta"] == approx([1, 2])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=str)
def test_no_process_outlives_the_command(start, stop):
    service = start()
    worker_of(service)
    processes = family(service.server)
    service.server.send_signal(stop)
    until(lambda: not any(map(is_alive, processes)))
    assert service.server.wait() == (-stop if stop == signal.SIGKILL else 0)
    assert "Traceback" not in service.log()


def test_everything_survives_a_kill(start, database):
    service = start(**database)
    path = f"/v1/jobs/{service.fit(name='line', solver='gd')['job']}/history"
    history = ok(service.get(path))
    service.kill()
    service.start()
    assert service.predict("line", [{"x": 10}])["predictions"] == approx([21], rel=1e-4)
    assert ok(service.get(path)) == history


def test_a_port_in_use_is_one_clear_line(api):
    result = api.run("serve", "--port", str(api.port))
    assert result.returncode == 1
    assert result.stderr == f"Error: Port {api.port} is in use. Pick one with --port.\n"


def test_an_unreachable_database_is_one_clear_line(tmp_path):
    url = f"postgresql://theta:hidden@127.0.0.1:{free_port()}/theta"
    result = Service(tmp_path, THETA_DATABASE_URL=url).run("serve", "--port", str(free_port()))
    [line] = result.stderr.splitlines()
    assert line.startswith("Error: Cannot reach the database")
    assert "hidden" not in line


def test_no_web_process_outlives_a_killed_gunicorn(start):
    service = start(THETA_WEB_PROCESSES=2)
    [gunicorn] = [each for each in service.server.children() if each.children()]
    until(lambda: len(gunicorn.children()) == 2)
    processes = family(service.server)
    gunicorn.kill()
    until(lambda: not any(map(is_alive, processes)))
    assert service.server.wait() == 1
