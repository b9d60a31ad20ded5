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
        self.copy_file(HOOK, str(folder / HOOK))


setup(cmdclass={"build_py": BuildWithHook})
