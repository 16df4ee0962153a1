import subprocess

from pytest import approx

from tests.running import Service


def test_an_install_from_a_git_url_runs_the_main_job(checkout, install, tmp_path):
    """The installer builds a wheel on the way, so this shows that the wheel is whole."""
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "all"]):
        subprocess.run([*git, *step], cwd=checkout, check=True)
    program = install("-c", "constraints.txt", f"git+{checkout.as_uri()}")
    with Service(tmp_path / "elsewhere", program=program) as service:
        assert service.predict(service.fit()["id"], [{"x": 5}])["predictions"] == approx([11])
