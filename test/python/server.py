"""A server of a test's own, for tests that kill it or cap its memory.

It runs the programs on PATH, where test/bin/cluster has put an installation with gatecheck, and listens
only on a socket in its own temporary folder.
"""

import contextlib
import os
import pwd
import re
import resource
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from libpq import Connection, Error

PATIENCE = 300


class Server:
    def __init__(self, settings, memory=None, keep=False):
        self.settings, self.memory, self.keep, self.process = settings, memory, keep, None
        self.folder = Path(tempfile.mkdtemp(prefix="gatecheck.", dir="/tmp"))
        self.data, self.log = self.folder / "data", self.folder / "log"
        self.owner = {}
        # The server refuses to run as root.
        if os.getuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)

    def __enter__(self):
        for number in signal.SIGTERM, signal.SIGHUP:
            signal.signal(number, lambda *_: sys.exit(130))
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            subprocess.run(
                [
                    "initdb",
                    "-U",
                    "postgres",
                    "-A",
                    "trust",
                    "-E",
                    "UTF8",
                    "--no-locale",
                    "-N",
                    "data",
                ],
                check=True,
                stdout=subprocess.DEVNULL,
                cwd=self.folder,
                **self.owner,
            )
            self.start()
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        if self.process:
            # Unlike a kill, this removes its shared memory.
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait(PATIENCE)
        if self.keep:
            print(f"# kept {self.folder}")
        else:
            shutil.rmtree(self.folder)

    def conninfo(self, user="postgres", options=""):
        return f"host={self.folder} port=5432 dbname=postgres user={user} options='{options}'"

    def connect(self, user="postgres", options="", **arguments):
        """Waits for a server that is starting or recovering."""
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                return Connection(self.conninfo(user, options), **arguments)
            except Error:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    print(self.log.read_text(errors="replace")[-2000:], file=sys.stderr)
                    raise
                time.sleep(0.02)

    def cap_memory(self):
        if self.memory:
            resource.setrlimit(resource.RLIMIT_DATA, (self.memory, self.memory))

    def start(self):
        settings = {"listen_addresses": "", "unix_socket_directories": self.folder, "port": 5432}
        settings |= {"fsync": "off", **self.settings}
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                ["postgres", "-D", self.data, *(f"--{k}={v}" for k, v in settings.items())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                preexec_fn=self.cap_memory,
                **self.owner,
            )
        self.connect().close()

    def children(self):
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == self.process.pid:
                    yield int(stat.parent.name)

    def kill(self):
        """SIGKILL for the postmaster and each of its processes, so that none gets to tidy up."""
        # While it is stopped it neither forks nor reaps, so its children's ids stay theirs.
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)
        children = [os.pidfd_open(pid) for pid in self.children()]
        for child in children:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(child, signal.SIGKILL)
        self.process.kill()
        self.process.wait()
        for child in children:
            select.select([child], [], [], PATIENCE)
            os.close(child)

    def own_crashes(self):
        """The log's lines about processes that died without being killed by kill()."""
        text = self.log.read_text(errors="replace")
        return re.findall(
            r".*(?:terminated by signal|PANIC|TRAP|exited with exit code [^01]).*", text
        )
