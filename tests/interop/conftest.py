import pytest

from tests.running import Service

PLANS = ["pro", "básico", "free"]
CHURN = "size,plan,y\n" + "".join(
    f"{n % 11},{PLANS[n % 3]},{'yes' if n % 11 + n % 3 + n % 5 > 8 else 'no'}\n" for n in range(90)
)
PLANE = "a,b,y\n1,1,6\n2,1,8\n1,2,9\n3,5,22.5\n0,0,1\n"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Has the models churn (two versions), plane, ranks and groups."""
    with Service(tmp_path_factory.mktemp("interop"), THETA_WEB_PROCESSES=1) as service:
        service.fit(CHURN, name="churn", l2=50)
        service.fit(CHURN, name="churn")
        service.fit(PLANE, name="plane")
        service.fit("a,y\n1,1\n2,1\n3,2\n4,2\n5,3\n6,3\n", name="ranks", task="classification")
        groups = {"dataset": service.upload(PLANE), "task": "clustering", "clusters": 2}
        service.model(service.post("/v1/jobs?wait=60", json=groups | {"name": "groups"}).json())
        yield service
