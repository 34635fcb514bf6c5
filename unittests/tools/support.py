"""What the tests of Ferry's commands share. FERRY_BUILD names the build folder."""

import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["FERRY_BUILD"]).resolve()
SOURCES = Path(__file__).resolve().parent
FERRY = BUILD / "bin/ferry"
CC = BUILD / "bin/ferry-cc"
LIBDIR = BUILD / "lib/ferry"
# Plain clang, told where libomp is if the system has another version.
PLAIN_CLANG = ["clang-22", "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu"]
PLAIN_CLANG += ["-Qunused-arguments", f"-idirafter{LIBDIR}/libomp-include", f"-L{LIBDIR}/libomp"]
# Prints the device that ran its region and the library that launched it, then its arguments.
WHERE = SOURCES / "where.c"
# A program that loads a sanitised Ferry must bring the sanitizer's runtime.
LINK = [f"-fsanitize={kinds}" for kinds in [os.environ.get("FERRY_SANITIZE")] if kinds]
SETTINGS = ("FERRY_", "OMP_", "LD_LIBRARY_PATH", "LIBOMPTARGET_", "OMPI_", "SLURM_", "ROCM_PATH")


class CommandTest(unittest.TestCase):
    """Runs commands in a scratch folder with an awkward name, and with no settings."""

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(" with spaces")))

    @classmethod
    def call(cls, *command, status=0, stdin="", **settings):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(SETTINGS)}
        done = subprocess.run(
            list(map(str, command)),
            cwd=cls.folder,
            env=inherited | {name: str(value) for name, value in settings.items()},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=200,
        )
        if done.returncode != status:
            raise AssertionError(f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}")
        return done

    @classmethod
    def sanitizer_runtime(cls):
        """What plain clang needs in place of LINK."""
        words = shlex.split(cls.call(CC, *LINK, "--showme:link").stdout)
        libraries = [Path(word) for word in words if "libclang_rt" in word]
        return [flag for path in libraries for flag in (path, f"-Wl,-rpath,{path.parent}")]

    def quiet(self, *command, **options):
        done = self.call(*command, **options)
        self.assertEqual(done.stderr, "")
        return done.stdout

    def assert_refused(self, message, *command, status=2, **settings):
        self.assertIn(message, self.call(*command, status=status, **settings).stderr)

    def assert_runs_on_ferry(self, *command, device=0, libdir=LIBDIR, **settings):
        number, library = self.quiet(*command, **settings).splitlines()[:2]
        self.assertEqual((int(number), Path(library).resolve().parent), (device, libdir))
