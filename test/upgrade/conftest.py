"""Here `node`, `grid` and `slurm` run what is in /usr/local: the old release, at first."""

import pytest

from harness.gridengine import Cell
from harness.slurm import CONFIG, Slurm, bring_up
from harness.upgrade import PREFIX, Prefix

PLUGIN = f"required {PREFIX}/lib/pinfold/spank_pinfold.so config={CONFIG}"


@pytest.fixture
def prefix(boot):
    return Prefix()


@pytest.fixture
def programs(prefix):
    return PREFIX / "bin"


@pytest.fixture(scope="session")
def cell(boot, user):
    return Cell(boot, install=Prefix)


@pytest.fixture(scope="session", params=["bare", "native"])
def slurm_mode(request, boot, user):
    native = request.param == "native"
    conf = ["PrologFlags=Contain"] * native
    if boot.layout == "v2":
        conf.append(f"TaskPlugin={'task/cgroup,' * native}task/affinity")
    Prefix()
    bring_up(request.param, *conf, plugin=PLUGIN)
    return request.param


@pytest.fixture
def slurm(slurm_mode, node, user):
    slurm = Slurm(slurm_mode, node, user, PLUGIN)
    yield slurm
    slurm.close()
