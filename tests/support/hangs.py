"""Makes system calls on one file hang, from outside the process."""

import contextlib
import subprocess
import time

READS = "read,pread64"
ALL = "%file,%desc"
HOUR_USEC = 3_600_000_000


def strace(path, calls):
    """Without a path, all such calls hang."""
    where = ["-P", str(path)] if path else []
    return [
        "strace",
        "-f",
        "-o",
        "/dev/null",
        *where,
        "-e",
        f"trace={calls}",
        "-e",
        f"inject={calls}:delay_enter={HOUR_USEC}",
    ]


@contextlib.contextmanager
def hanging(pid, path, calls):
    """The calls go on when the block ends. Raises PermissionError where this user may not trace the process."""
    with subprocess.Popen([*strace(path, calls), "-p", str(pid)], stderr=subprocess.PIPE, text=True) as tracer:
        try:
            if "attached" not in (said := tracer.stderr.readline()):
                raise PermissionError(said)
            time.sleep(0.05)
            yield
        finally:
            tracer.kill()
