"""`evalkit lab`: JupyterLab, open on the wizard."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from evalkit.data.samples import bundled
from evalkit.errors import WorkspaceError


def copy_notebook() -> None:
    """Put the wizard's notebook in the working folder, unless a file of its name is there."""
    notebook = Path("wizard.ipynb")
    content = (bundled("notebooks") / notebook).read_bytes()
    try:
        with suppress(FileExistsError), notebook.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise WorkspaceError(
            f"{notebook} cannot be written to {Path.cwd()}: {error.strerror}. Start in a folder of your own."
        ) from error


def open_lab(arguments: list[str]) -> int:
    """Run JupyterLab until it is shut down, and return its exit code."""
    copy_notebook()
    # These settings open the notebook, and turn off news, update checks and the online list of extensions.
    settings = [str(Path(__file__).with_name("jupyter")), os.environ.get("JUPYTER_CONFIG_PATH")]
    environment = os.environ | {"JUPYTER_CONFIG_PATH": os.pathsep.join(filter(None, settings))}
    with subprocess.Popen([sys.executable, "-m", "jupyterlab", *arguments], env=environment) as server:
        # Ctrl-C reaches JupyterLab too, which asks before it stops.
        handlers = {signal.SIGINT: lambda *_: None, signal.SIGTERM: lambda *_: server.terminate()}
        before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
        try:
            return server.wait()
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
