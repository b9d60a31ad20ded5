"""Ship the start-up hook, which setup.cfg alone cannot put into an editable install."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

HOOK = "lm_eval_mathflow.pth"


class BuildWithHook(build_py):
    def run(self) -> None:
        super().run()
        install = self.get_finalized_command("install")
        folder = Path(install.install_lib if self.editable_mode else self.build_lib)
        folder.mkdir(parents=True, exist_ok=True)
        source = Path("lm_eval_tasks/harness/pth_hook.py").read_text(encoding="utf-8")
        (folder / HOOK).write_text(f"import sys; exec({source!a}, {{}})\n", encoding="ascii")


setup(cmdclass={"build_py": BuildWithHook})
