"""What Pinfold adds to a job under Slurm. Each docstring is its rows' title."""

import os
import subprocess
import time
from pathlib import Path

from racing import WORK, busy_seconds, race

TASKS = 12
PLUGSTACK = Path("/etc/slurm/plugstack.conf")
COMPLETIONS = Path("/var/log/slurm/completions")


def output_of(words):
    return subprocess.check_output(words.split(), text=True, cwd=WORK)


def array_with(line, cpu_times):
    """A contender: the time for each task of an array, from sbatch to the end of the last."""
    def contender():
        PLUGSTACK.write_text(line)
        output_of("systemctl restart slurmd")
        output_of("srun true")
        time.sleep(2)  # for that job's epilog
        wanted = COMPLETIONS.read_text().count("\n") + TASKS
        began, busy = time.perf_counter(), busy_seconds()
        output_of(f"sbatch --array 1-{TASKS} --output /dev/null --wrap true")
        while COMPLETIONS.read_text().count("\n") < wanted:
            time.sleep(0.1)
        while output_of("squeue --noheader"):
            pass
        cpu_times.append((busy_seconds() - busy) / TASKS)
        return (time.perf_counter() - began) / TASKS
    return contender


def slurm_array(rounds):
    """A trivial array task under Slurm's cgroups"""
    build = next(Path(path) for path in os.get_exec_path() if Path(path, "config.status").exists())
    # Without the second line, slurmctld would start new tasks only every two seconds.
    subprocess.run([Path(__file__).parent.parent / "cluster/slurm-up", "native",
                    "--conf", "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0",
                    "--conf", "JobCompType=jobcomp/filetxt", "--conf", f"JobCompLoc={COMPLETIONS}"],
                   check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    lines = {"stock Slurm": "",
             "an empty plugin": f"required {build}/test/bin/empty_plugin.so\n",
             "with Pinfold": f"required {build}/spank_pinfold.so config={WORK}/pinfold.toml\n"}
    cpu = {name: [] for name in lines}
    times = race({name: array_with(line, cpu[name]) for name, line in lines.items()},
                 max(rounds // 8, 3), warm_up=1)
    output_of("scontrol shutdown")
    stock, empty, ours = (sum(taken[1:]) for taken in cpu.values())
    return times | {"CPU time, empty plugin": f"{empty / stock:.2f}",
                    "CPU time, with Pinfold": f"{ours / stock:.2f}"}


ALL = [slurm_array]
