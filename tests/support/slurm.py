"""Debian's real Slurm, with one node whose GPU is a made-up device file. Its jobs run as an ordinary
user, under whom the real Apptainer needs no privilege."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from support.fleet import DRIVER_FOLDER
from support.stack import Process, free_port, sh, until

CONFIG = """ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
SelectType=select/cons_tres
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 Gres=gpu:2
PartitionName=gpus Nodes=ALL Default=YES
PartitionName=closed Nodes=ALL State=DOWN
"""


class Slurm:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="slurm"))
        self.folder.chmod(0o755)
        self.home = self.folder / "home"
        self.home.mkdir()
        self.home.chmod(0o1777)
        host, ports = socket.gethostname().split(".")[0], (free_port(), free_port())
        (self.folder / "slurm.conf").write_text(
            CONFIG.format(host=host, ports=ports, folder=self.folder)
        )
        (self.folder / "gres.conf").write_text("Name=gpu File=/dev/null\nName=gpu File=/dev/zero\n")
        (self.folder / "munge.key").write_bytes(os.urandom(64))
        self.variables = {"SLURM_CONF": f"{self.folder}/slurm.conf", "HOME": str(self.home)}
        self.env = {**os.environ, **self.variables}
        files = [f"--{name}-file={self.folder}/munge.{name}" for name in ("key", "pid", "seed")]
        self.processes = [Process("munged", "-Ff", f"--socket={self.folder}/munge.socket", *files)]
        try:
            until((self.folder / "munge.socket").exists)
            self.processes += [
                Process(each, "-D", env=self.env) for each in ("slurmctld", "slurmd")
            ]
            until(lambda: "idle" in self.ask("sinfo", "-h"), 60)
        except BaseException:
            self.stop()
            raise

    def ask(self, *command):
        return subprocess.run(command, env=self.env, capture_output=True, text=True).stdout

    def jobs(self):
        return sh("squeue", "-h", "--states=PENDING,RUNNING", env=self.env).splitlines()

    def test_of(self, machine, partition="gpus"):
        """Without FUSE, Apptainer must unpack the image."""
        driver = Path(tempfile.mkdtemp(dir=self.folder))
        shutil.copytree(machine.driver, driver, symlinks=True, dirs_exist_ok=True)
        slurm = {"runtime": "apptainer", "args": ["-p", partition, "--gpus=1", "--uid=nobody"]}
        slurm["runtime_args"] = ["--unsquash", f"--bind={driver}:{DRIVER_FOLDER}"]
        return {"slurm": slurm}

    def stop(self):
        for process in reversed(self.processes):
            process.stop()
        shutil.rmtree(self.folder)
