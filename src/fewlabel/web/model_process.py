"""The server's end of the process in which the model fits, so that no key press ever waits for it."""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from fewlabel.errors import FewlabelError
from fewlabel.progress import Step

# `multiprocessing` would run the user's own script again in the new process.
_START = "import sys; sys.path[:] = sys.argv[3:]; from fewlabel.web.model_worker import main; main(*sys.argv[1:3])"
_NICENESS = 10


class ModelProcess:
    """Calls the methods of a `ModelWorker` in another process, which starts when needed, and again if it dies.

    Parameters
    ----------
    data, folder : Path
        The job's file and folder.
    """

    def __init__(self, data: Path, folder: Path) -> None:
        self._command = [sys.executable, "-c", _START, str(data.absolute()), str(folder.absolute()), *sys.path]
        self._one_call = threading.Lock()
        self._closed = False
        self.process: subprocess.Popen[bytes] | None = None
        self.step: Step | None = None  #: The long work that it is doing.

    def call(self, name: str, *arguments: Any) -> Any:
        """Return what the worker's method returns, after the calls ahead of this one. Any failure is a refusal."""
        with self._one_call:
            process = self._running()
            assert process.stdin is not None
            assert process.stdout is not None
            try:
                pickle.dump((name, arguments), process.stdin)
                process.stdin.flush()
                while isinstance(message := pickle.load(process.stdout), Step | None):
                    self.step = message
                result, error = message
            except OSError, EOFError, pickle.UnpicklingError:
                self._reap()
                raise FewlabelError("The model's process has stopped, perhaps for lack of memory.") from None
        if error is not None:
            raise FewlabelError(error)
        return result

    def yield_to_the_page(self) -> None:
        """Start the process if need be, and from here on let the server and the browser have the processor first."""
        with self._one_call, suppress(AttributeError, OSError):  # Windows has no such call.
            os.setpriority(os.PRIO_PROCESS, self._running().pid, _NICENESS)

    def close(self) -> None:
        """End the process at once. What it has logged is whole, and the rest is done again next time."""
        self._closed = True
        if process := self.process:
            process.kill()
        with self._one_call:
            self._reap()

    def _running(self) -> subprocess.Popen[bytes]:
        if self._closed:
            raise FewlabelError("fewlabel is stopping, or reading the job's rows again.")
        if self.process is None or self.process.poll() is not None:
            self._reap()
            self.process = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        return self.process

    def _reap(self) -> None:
        self.step = None
        if process := self.process:
            process.kill()
            with suppress(OSError), process:  # This closes its pipes, and waits.
                self.process = None
