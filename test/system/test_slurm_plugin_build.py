"""pinfold-build-slurm-plugin in a moved installation, and the doctor's view of it."""

import os
import shutil
import subprocess

import pytest

from harness import BUILD, boots, unsanitized
from harness.slurm import release

pytestmark = [boots("host"), unsanitized("that build has no Slurm plugin")]

COMMAND = "pinfold-build-slurm-plugin"
# What slurmd does at its start. Slurm's daemons give a plugin these calls, and others.
LOADER = r"""
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <slurm/spank.h>
spank_context_t spank_context(void) { return S_CTX_SLURMD; }
void slurm_error(const char* format, ...) {
  va_list values;
  va_start(values, format);
  vprintf(format, values);
}
int main(int count, char** words) {
  spank_f* init = dlsym(dlopen(words[1], RTLD_LAZY), "slurm_spank_init");
  return init(NULL, count - 2, words + 2);
}
"""


def unpack(prefix):
    """As the portable packages have it: with nothing that was built for a Slurm."""
    shutil.copytree(BUILD / "test/installed/usr/local", prefix, symlinks=True)
    shutil.rmtree(prefix / "lib/pinfold")
    (prefix / "libexec/pinfold/pinfold-slurm-rpc").unlink()
    return prefix


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    first = unpack(tmp_path_factory.mktemp("slurm") / "first place")
    said = subprocess.check_output([first / "bin" / COMMAND], text=True,
                                   env=os.environ | {"CFLAGS": "-O2 -Wall -Wextra -Werror"})
    assert f"for Slurm {release()}" in said
    assert f"required {first}/lib/pinfold/spank_pinfold.so" in said
    return first.rename(first.with_name("second"))


def program(node, name, script):
    """Returns the environment in which it is found first."""
    (node.dir / "bin").mkdir(exist_ok=True)
    (node.dir / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
    (node.dir / "bin" / name).chmod(0o755)
    return {"PATH": f"{node.dir}/bin:{node.env['PATH']}"}


def test_the_plugin_finds_the_helper_of_its_own_installation(node, built):
    (node.scratch / "loader.c").write_text("#include <stdint.h>\n" + LOADER)
    node.call("cc", "-rdynamic", "-o", "loader", "loader.c", "-ldl")
    said = node.call("./loader", built / "lib/pinfold/spank_pinfold.so", "no-coment").out
    assert "no-coment" in said and said.endswith("; fix the Pinfold line in plugstack.conf")


def test_the_build_names_what_is_missing(node):
    command = unpack(node.dir / "prefix") / "bin" / COMMAND
    for options, env, words in (
            ([], {"CC": "no-such-cc"}, "install gcc"),
            (["--slurm", node.dir], {}, "include/slurm/spank.h is missing"),
            ([], {"CFLAGS": "-nostdinc"}, "install glibc-devel"),
            ([], {"CFLAGS": f"-nostdinc -I{node.scratch}"}, "install slurm-devel"),
            ([], program(node, "slurmd", "echo slurm 99.05.1"), "bin/slurmd is 99.05"),
            (["--odd"], {}, "see --help")):
        (node.scratch / "stdio.h").touch()
        assert words in node.call(command, *options, env=env, status=125).err
    assert not (node.dir / "prefix/lib/pinfold").exists()


def diagnosis(node, prefix, version, *settings):
    (node.dir / "plugstack.conf").write_text(f"required {prefix}/lib/pinfold/spank_pinfold.so\n")
    text = "\n".join([f"PlugStackConfig = {node.dir}/plugstack.conf", *settings,
                      "SelectTypeParameters = CR_CORE_MEMORY"])
    env = program(node, "scontrol", f"[ $1 = -V ] && echo slurm {version}.1 || echo '{text}'")
    done = node.call(prefix / "bin/pinfold", "doctor", "slurm", status=None,
                     env=env | {"SLURM_CONF": str(node.dir / "slurm.conf")})
    return " ".join(done.out.split()) if done.poll() else "sound"


def test_the_doctor_names_the_command_where_the_plugin_is_missing_or_outdated(node, built):
    assert diagnosis(node, built, release()) == "sound"
    found = diagnosis(node, built, "99.05")
    assert f"built for Slurm {release()}, and this node has slurm 99.05" in found
    assert COMMAND in found
    prefix = unpack(node.dir / "prefix")
    found = diagnosis(node, prefix, release())
    assert "spank_pinfold.so is missing" in found and COMMAND in found
    shutil.copytree(built / "lib/pinfold", prefix / "lib/pinfold")
    found = diagnosis(node, prefix, release())
    assert "pinfold-slurm-rpc is missing" in found and COMMAND in found


def test_the_doctor_sees_a_state_directory_that_a_jobs_container_hides(node, built):
    (node.dir / "namespace.yaml").write_text(f"defaults:\n  dirs: /dev/shm,{node.dir}\n")
    found = diagnosis(node, built, release(), "NamespaceType = namespace/linux")
    assert f"hides {node.state_dir} from its steps" in found
