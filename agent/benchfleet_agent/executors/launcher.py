"""Starts and times commands, as a process of its own.

Linux counts the memory of whoever forks a command into that command's peak, so this is run by path
with `python -I -S`, and imports next to nothing. It takes marshalled requests on a socket.
"""

import _signal as signal  # type: ignore[import-not-found]  # `signal` loads enum, at 6 ms a job.
import ctypes
import marshal
import os
import struct
import sys
import time

REPLY = "qdd?qq"
"""The fields of a Usage, for `struct`. Unlike marshal, that is safe to read from a sandbox."""
_GATE = os.path.join(os.path.dirname(__file__), "gate.bash")
_BASH = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c"]
_PR_SET_CHILD_SUBREAPER = 36
_ADDR_NO_RANDOMIZE = 0x40000
_LEAST_STACK_ROOM = 128 << 20
_PAGES_TO_MOVE, _BYTES_TO_MOVE = 1 << 16, 1 << 13
_IGNORED_SIGNALS = [e for e in signal.valid_signals() if signal.getsignal(e) == signal.SIG_IGN]
"""Those that Python, `nohup` or a shell's `&` ignore. A command would inherit that."""


def adopt_orphans() -> None:
    """From now on, a descendant whose parent dies becomes our child, not init's."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def reap() -> bool:
    """Collect the children that have ended, and say whether any is left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _set_addresses(seed: int, env: dict[str, str]) -> None:
    """Make the seed, and not chance, choose the addresses of the programs that we start.

    Linux puts libraries and most data below the room that it leaves for the stack, and starts the
    stack below the variables. So those two sizes move them.
    """
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    stack = _LEAST_STACK_ROOM + seed % _PAGES_TO_MOVE * resource.getpagesize()
    can_move = 0 <= soft <= stack and not 0 <= hard < stack
    # Addresses that never changed would favour one side in every round.
    if can_move and ctypes.CDLL(None).personality(_ADDR_NO_RANDOMIZE) != -1:
        resource.setrlimit(resource.RLIMIT_STACK, (stack, hard))
        env["BENCH_PADDING"] = "." * (seed // _PAGES_TO_MOVE % _BYTES_TO_MOVE)


def _launch(
    bash: str,
    script: str,
    directory: str,
    env: dict[str, str],
    merge_output: bool,
    cpu: int | None,
    address_seed: int | None,
) -> bytes:
    (ready, its_ready), (its_gate, gate) = os.pipe(), os.pipe()
    for name, descriptor in (("BENCH_READY", its_ready), ("BENCH_GATE", its_gate)):
        os.set_inheritable(descriptor, True)
        env[name] = str(descriptor)
    env |= {"BENCH_THEN": env.get("BASH_ENV", ""), "BASH_ENV": _GATE}
    started = time.perf_counter()
    pid = os.fork()
    if pid == 0:
        try:
            os.setsid()
            for number in _IGNORED_SIGNALS:
                signal.signal(number, signal.SIG_DFL)
            if merge_output:
                os.dup2(1, 2)
            if cpu is not None:
                os.sched_setaffinity(0, {cpu})
            if address_seed is not None:
                _set_addresses(address_seed, env)
            os.chdir(directory)
            os.execve(bash, [*_BASH, script], env)
        except OSError as error:
            os.write(2, f"benchfleet: cannot start bash in {directory}: {error}\n".encode())
        finally:
            os._exit(127)
    os.close(its_ready)
    # gate.bash makes bash wait once it has started, so that only the command is timed.
    start_up_cpu = 0.0
    if os.read(ready, 1):
        start_up_cpu = cpu_seconds_so_far(pid)
        started = time.perf_counter()
        os.write(gate, b"\n")
    ended, status, usage = os.wait4(-1, 0)
    while ended != pid:
        ended, status, usage = os.wait4(-1, 0)
    wall_seconds = time.perf_counter() - started
    for descriptor in (ready, its_gate, gate):
        os.close(descriptor)
    return struct.pack(
        REPLY,
        os.waitstatus_to_exitcode(status),
        wall_seconds,
        max(usage.ru_utime + usage.ru_stime - start_up_cpu, 1e-6),
        reap(),
        usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
        usage.ru_nvcsw,
    )


def cpu_seconds_so_far(pid: int) -> float:
    try:
        with open(f"/proc/{pid}/schedstat", "rb") as file:
            return int(file.read().split()[0]) / 1e9
    except OSError:
        return 0


def _serve(descriptor: int) -> None:
    adopt_orphans()
    os.set_inheritable(descriptor, False)
    os.write(descriptor, str(os.getpid()).encode())
    try:
        with open(descriptor, "rb") as requests:
            while requests.peek(1):
                os.write(descriptor, _launch(*marshal.load(requests)))
    except ConnectionError:
        pass
    # Our worker was killed. While we live, the next agent can find our orphans through us.
    while reap():
        time.sleep(1)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
