from tests.running import ok


def test_the_first_start_makes_a_key_that_stays_revoked(start):
    service = start("--no-worker", THETA_API_KEY=None)
    file = service.home / "theta-data/admin.key"
    bearer = {"Authorization": f"Bearer {file.read_text().strip()}"}
    assert file.stat().st_mode & 0o077 == 0
    [key] = ok(service.get("/v1/keys", headers=bearer))["items"]
    assert service.run("keys", "revoke", key["id"]).returncode == 0
    service.kill()
    service.start()
    assert service.get("/v1/keys", headers=bearer).status_code == 401


def test_a_key_made_by_command_works_and_is_listed(api):
    secret = api.run("keys", "create", "--scope", "write", "--label", "by command").stdout.strip()
    assert api.get("/v1/models", headers={"Authorization": f"Bearer {secret}"}).ok
    assert "by command" in api.run("keys", "list").stdout
