"""Real JupyterLab, started by `evalkit lab` on loopback, and a user who works in it.

With EVALKIT_SCREENSHOTS set to a folder, every step is photographed there. EVALKIT_THEME=Dark changes the theme.
"""

import json
import os
import re
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

THEME = os.environ.get("EVALKIT_THEME", "Light")
PATIENCE = int(os.environ.get("EVALKIT_PATIENCE", "90"))
_SETTINGS = {
    "@jupyter-widgets/jupyterlab-manager/plugin": {"saveState": True},
    "@jupyterlab/apputils-extension/themes": {"theme": f"JupyterLab {THEME}"},
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
}
_RUN = """async ([index, code]) => {
    const panel = jupyterapp.shell.currentWidget;
    await panel.sessionContext.ready;
    panel.content.widgets[index].model.sharedModel.setSource(code);
    panel.content.activeCellIndex = index;
    await jupyterapp.commands.execute("notebook:run-cell");
    return panel.content.widgets[index].model.outputs.toJSON();
}"""


@contextmanager
def server(home):
    """The address of the wizard's notebook. The working folder is home/work."""
    for name, values in _SETTINGS.items():
        path = home / "settings" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values), encoding="utf-8")
    folders = {"JUPYTERLAB_SETTINGS_DIR": "settings", "EVALKIT_HOME": "work/.evalkit"}
    others = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTERLAB_WORKSPACES_DIR")
    folders |= {name: name.lower() for name in (*others, "IPYTHONDIR")}
    token = secrets.token_hex(16)
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
    environment = os.environ | {name: str(home / folder) for name, folder in folders.items()}
    environment["JUPYTER_TOKEN"] = token
    command = [sys.executable, "-m", "evalkit", "lab", *options]
    with (
        (home / "log").open("wb") as log,
        subprocess.Popen(command, cwd=home / "work", env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            deadline = time.monotonic() + 120
            while not (
                found := re.search(r"http://127\.0\.0\.1:[1-9]\d*", (home / "log").read_text("utf-8"))
            ):
                assert process.poll() is None and time.monotonic() < deadline, (home / "log").read_text(
                    "utf-8"
                )
                time.sleep(0.1)
            yield f"{found[0]}/?token={token}"
        finally:
            process.terminate()


class User:
    def __init__(self, page, url, folder):
        self.page, self.folder, self.outside, self.dialogs = page, folder, [], []
        page.set_default_timeout(120_000)
        page.on("dialog", lambda dialog: (self.dialogs.append(dialog.message), dialog.dismiss()))
        page.on("request", self._note)
        page.goto(url)
        page.locator(".jp-Notebook .jp-CodeCell").first.wait_for()
        page.evaluate(
            "jupyterapp.restored.then(() => jupyterapp.commands.execute('application:toggle-left-area'))"
        )
        page.set_default_timeout(PATIENCE * 1000)
        self.wizard = page.locator(".ek-wizard").first

    def _note(self, request):
        if urlsplit(request.url).hostname not in (None, "127.0.0.1"):
            self.outside.append(request.url)

    def run(self, code, cell=3):
        """Run a cell, and give what it printed."""
        outputs = self.page.evaluate(_RUN, [cell, code])
        assert not [each for each in outputs if each["output_type"] == "error"], outputs
        return "".join("".join(each.get("text", "")) for each in outputs).strip()

    @contextmanager
    def busy_cell(self):
        """A cell that runs for as long as this block does."""
        flag = self.folder / "busy"
        flag.touch()
        code = "import os, time\nprint('Started', flush=True)\nwhile os.path.exists('busy'): time.sleep(0.05)"
        self.page.evaluate(f"given => {{ ({_RUN})(given); }}", [3, code])
        try:
            self.page.locator(".jp-OutputArea-output").get_by_text("Started", exact=True).wait_for()
            yield
        finally:
            flag.unlink()

    def open(self, code):
        self.run(f"import evalkit as ek\n{code}\nwizard", cell=1)
        self.wizard.wait_for()

    def button(self, name):
        return self.wizard.get_by_role("button", name=re.compile(rf"^\W*{re.escape(name)}(\s|$)")).last

    def click(self, *names):
        for name in names:
            self.button(name).click()

    def next(self, heading):
        self.click("Next")
        self.see(heading)

    def field(self, label):
        return self.wizard.get_by_label(label, exact=True).last

    def type(self, label, text):
        self.field(label).fill(str(text))
        self.field(label).press("Tab")

    def pick(self, label, option):
        # ipywidgets writes an option's spaces as no-break spaces, but keeps its text as the value.
        self.field(label).select_option(value=option)

    def upload(self, name):
        with self.page.expect_file_chooser() as chooser:
            self.click("Choose a file…")
        chooser.value.set_files(self.folder / name)

    def see(self, text):
        self.wizard.get_by_text(text).locator("visible=true").first.wait_for()

    def shot(self, name):
        if folder := os.environ.get("EVALKIT_SCREENSHOTS"):
            self.page.mouse.move(0, 0)
            self.page.wait_for_timeout(700)
            self.wizard.screenshot(path=Path(folder) / f"{name}-{THEME.lower()}.png")

    def save(self):
        self.page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        return (self.folder / "wizard.ipynb").read_text(encoding="utf-8")
