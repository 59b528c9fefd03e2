"""The `slurm` and `grid` fixtures. Bringing a cluster up is dear, so tests share one."""

from pathlib import Path

import pytest

from harness.gridengine import Cell
from harness.slurm import Slurm, bring_up, release


def pytest_generate_tests(metafunc):
    if "slurm_mode" in metafunc.fixturenames:
        chosen = metafunc.definition.get_closest_marker("only")
        metafunc.parametrize("slurm_mode", chosen.args if chosen else ["bare", "native"],
                             indirect=True, scope="session")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if "slurm_mode" not in item.fixturenames
                or item.callspec.params["slurm_mode"] != "namespaces" or release() >= "25.11"]
    items.sort(key=lambda item: item.callspec.params["slurm_mode"]
               if "slurm_mode" in item.fixturenames else "")


def since(first, *lines):
    return [*lines] if release() >= first else []


def bring_up_cloud():
    """Slurm makes no cgroups. The node is dynamic and configless, and leaves out its threads."""
    node = "CPUs=4 SocketsPerBoard=2 CoresPerSocket=2 ThreadsPerCore=1 RealMemory=1000 Gres=gpu:2"
    bring_up("bare", *since("23.11", "AuthType=auth/slurm", "CredType=cred/slurm"),
             *since("24.05", "SlurmdParameters=contain_spank"),
             options=["--configless", "--dynamic", node])


def bring_up_tmpfs():
    """Each job has a /tmp of its own, and runs its prolog and plugins there if Slurm can."""
    Path("/etc/slurm/job_container.conf").write_text("AutoBasePath=true\nBasePath=/run/private\n")
    bring_up("native", "PrologFlags=Contain",
             "NamespaceType=namespace/tmpfs" if release() >= "25.11" else
             "JobContainerType=job_container/tmpfs",
             *since("24.05", "PrologFlags=RunInJob", "SlurmdParameters=contain_spank"))


def bring_up_namespaces():
    """Each job has its own pids and users, among which its steps run."""
    Path("/etc/slurm/namespace.yaml").write_text(
        "defaults:\n  auto_base_path: true\n  base_path: /run/private\n"
        "  clone_ns_flags: [CLONE_NEWPID, CLONE_NEWUSER]\n")
    bring_up("native", "PrologFlags=Contain", "NamespaceType=namespace/linux")


# For the tests that name them with `only`.
SPECIAL_MODES = {"cloud": bring_up_cloud, "tmpfs": bring_up_tmpfs,
                 "namespaces": bring_up_namespaces}


@pytest.fixture(scope="session")
def slurm_mode(request, boot, user):
    if request.param in SPECIAL_MODES:
        SPECIAL_MODES[request.param]()
        return request.param
    native = request.param == "native"
    conf = ["PrologFlags=Contain"] if native else [
        "PreemptType=preempt/partition_prio", "PreemptMode=CANCEL"]
    if boot.layout == "v2":
        conf.append(f"TaskPlugin={'task/cgroup,' * native}task/affinity")
    accounting = request.config.option.boot == "slurmdbd"
    bring_up(request.param, *conf, options=["--accounting"] * accounting)
    return request.param


@pytest.fixture
def slurm(slurm_mode, node, user):
    slurm = Slurm(slurm_mode, node, user)
    yield slurm
    slurm.close()


@pytest.fixture(scope="session")
def cell(boot, user):
    return Cell(boot)
