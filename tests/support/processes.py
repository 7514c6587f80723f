"""Starting engagekit, and the programs that watch it, as processes of their own."""

import ipaddress
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.rig import ENGAGEKIT, ROOT, private_network, wait_for

PATIENCE_S = 280

# On Windows only a process on the same console can send Ctrl-C, so this one joins it and ignores its own.
_PRESS_CTRL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1]))
assert kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""

started = []
"""The arguments of every engagekit command that was started, so that a journey's claim can be checked."""


class Running:
    """A process whose output goes to files, so that it can be read at any time and never fills a pipe."""

    def __init__(self, command, cwd=None, env=None):
        with ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            self._paths = [Path(folder, name) for name in ("stdout", "stderr")]
            self._start(command, cwd, env)
            self._folder = stack.pop_all()

    def _start(self, command, cwd, env):
        with self._paths[0].open("wb") as stdout, self._paths[1].open("wb") as stderr:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                cwd=cwd,
                env=os.environ | (env or {}),
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
                # A group, or on Windows a console, of its own: Ctrl-C goes to it and its children, not to us.
                start_new_session=os.name == "posix",
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._folder.close()

    @property
    def stdout(self):
        return self._paths[0].read_text(errors="replace", encoding="locale")

    @property
    def stderr(self):
        return self._paths[1].read_text(errors="replace", encoding="locale")

    def wait_until(self, condition, what):
        """Gives the condition's first true value. Fails at once if the process ends without one."""

        def check():
            ended = self.process.poll() is not None
            found = condition()
            assert found or not ended, f"it ended before {what}:\n{self.stdout}\n{self.stderr}"
            return found

        return wait_for(check, what, PATIENCE_S)

    def wait_to_say(self, text):
        self.wait_until(lambda: text in self.stdout + self.stderr, f"saying {text!r}")

    def type(self, line):
        self.process.stdin.write(f"{line}\n".encode())
        self.process.stdin.flush()

    def interrupt(self):
        """Ctrl-C, which Python sees as SIGINT on every system."""
        if os.name == "posix":
            os.killpg(self.process.pid, signal.SIGINT)
        else:
            subprocess.run([sys.executable, "-c", _PRESS_CTRL_C, str(self.process.pid)], check=True)

    def kill(self):
        if self.process.poll() is None:
            for child in psutil.Process(self.process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            self.process.kill()
        self.process.communicate()

    def finish(self, status=0):
        """Wait for the end, which must have this exit status and no traceback."""
        self.process.communicate(timeout=PATIENCE_S)
        ended = subprocess.CompletedProcess(
            self.process.args, self.process.returncode, self.stdout, self.stderr
        )
        told = f"{ended.args}\n{ended.stdout}\n{ended.stderr}"
        assert ended.returncode == status, told
        assert "Traceback" not in ended.stderr, told
        return ended


class Computer:
    """Where a journey's programs run. ``prefix`` puts each of them into one private network."""

    def __init__(self, prefix=()):
        self._prefix = list(prefix)

    def start(self, *arguments, cwd=None, env=None):
        """Start an engagekit command. Use the result in a ``with``, which kills what is left."""
        started.append([str(word) for word in arguments])
        return Running([*self._prefix, *ENGAGEKIT, *arguments], cwd, env)

    def run(self, *arguments, status=0, cwd=None, env=None):
        """Run an engagekit command to its end. Gives its ``stdout`` and ``stderr``."""
        with self.start(*arguments, cwd=cwd, env=env) as running:
            return running.finish(status)

    def start_python(self, *arguments, env=None):
        """Start another Python program, such as ``-m tests.support.NAME``."""
        return Running([*self._prefix, sys.executable, *arguments], ROOT, env)


def has_only_loopback():
    addresses = [each.address for found in psutil.net_if_addrs().values() for each in found if each.netmask]
    return all(ipaddress.ip_address(address.partition("%")[0]).is_loopback for address in addresses)


@contextmanager
def isolated_computer():
    """A computer from which no packet can leave, or None where there can be no such thing."""
    if has_only_loopback():
        yield Computer()
    elif not private_network():
        yield None
    else:
        with Running([*private_network(), "sh", "-c", "echo up && exec cat"]) as holder:
            holder.wait_to_say("up")
            yield Computer(["nsenter", "-t", holder.process.pid, "-U", "-n", "--preserve-credentials"])
