import pytest

from tests.deployments import Deployment
from tests.faults.trials import Trial, outcome


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory, edema_cohort):
    with Deployment(tmp_path_factory.mktemp("undisturbed")) as deployment:
        assert deployment.call("run", edema_cohort, "--target", "edema")["used"] == 24
        return outcome(deployment)


@pytest.fixture
def trial_on(edema_cohort, undisturbed, tmp_path):
    return lambda deployment: Trial(deployment, edema_cohort, undisturbed, tmp_path)


@pytest.fixture
def trial(deployment, trial_on):
    return trial_on(deployment)
