import shutil

import pytest

from tests.deployments import Deployment


@pytest.fixture(scope="session")
def trained_home(tmp_path_factory, edema_cohort):
    with Deployment(tmp_path_factory.mktemp("trained") / "home") as deployment:
        deployment.call("run", edema_cohort, "--target", "edema", "--name", "eyes")
    return deployment.settings.home


@pytest.fixture
def trained(trained_home, tmp_path):
    """A laptop that has the dataset `eyes` (`edema_cohort`), and the model edema:1 from it."""
    with Deployment(shutil.copytree(trained_home, tmp_path / "trained")) as deployment:
        yield deployment
