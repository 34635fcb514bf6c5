import os
import re
import shutil

from support import FERRY, LIBDIR, PLAIN_CLANG, WHERE, CommandTest


class Run(CommandTest):
    """Programs from plain clang, linked to look for libomptarget where an impostor lies."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.call(*PLAIN_CLANG, "-c", WHERE)
        sanitizer = cls.sanitizer_runtime()
        for name, tags in ("runpath", "enable"), ("rpath", "disable"):
            search = f"-Wl,--{tags}-new-dtags,-rpath,$ORIGIN"
            cls.call(*PLAIN_CLANG, *sanitizer, "where.o", f"-L{LIBDIR}", search, "-o", name)
        for library in LIBDIR.glob("libomptarget.so*"):
            (cls.folder / library.name).write_text("not a library")

    def test_ferry_wins_over_every_search_path(self):
        for program in "./runpath", "./rpath":
            self.assert_refused("libomptarget", program, status=127)
            self.assert_runs_on_ferry(FERRY, "run", program, LD_LIBRARY_PATH=self.folder)
            self.assert_runs_on_ferry(FERRY, "run", "sh", "-c", f"LD_LIBRARY_PATH=. {program}")

    def test_a_program_keeps_its_own_libomp(self):
        own = self.folder / "own"
        own.mkdir()
        found = self.quiet(FERRY, "run", "ldd", LIBDIR / "libomptarget.so")
        shutil.copy(re.search(r"libomp.so.5 => (.*) \(", found)[1], own)
        flags = [*self.sanitizer_runtime(), f"-L{LIBDIR}", "-Wl,-rpath,$ORIGIN/own"]
        self.call(*PLAIN_CLANG, *flags, "where.o", "-o", "bringing")
        loaded = self.call(FERRY, "run", "./bringing", LD_DEBUG="libs").stderr
        self.assertIn(f"calling init: {own}/libomp.so.5", loaded)

    def test_a_program_is_found_on_the_path(self):
        self.assert_runs_on_ferry(FERRY, "run", "rpath", PATH=f"{self.folder}:{os.defpath}")

    def test_arguments_and_status_pass_through(self):
        arguments = ["--help", "--", "a b", "", "--gpu-per-rank", "é"]
        for separator in [], ["--"]:
            output = self.quiet(FERRY, "run", *separator, "./runpath", *arguments)
            self.assertEqual(output.splitlines()[2:], arguments)
        self.call(FERRY, "run", "sh", "-c", "exit 42", status=42)

    def test_a_library_name_that_ferry_lacks_is_refused(self):
        program = self.folder / "ancient"
        program.write_bytes(
            (self.folder / "runpath").read_bytes().replace(b".so.22.1", b".so.17.1")
        )
        program.chmod(0o755)
        self.assert_refused("needs libomptarget.so.17.1", FERRY, "run", program, status=1)

    def test_ranks_take_devices_in_turn(self):
        command = FERRY, "run", "--gpu-per-rank", "./runpath"
        self.assert_runs_on_ferry(*command, device=1, OMPI_COMM_WORLD_LOCAL_RANK=1, SLURM_LOCALID=2)
        self.assert_runs_on_ferry(*command, device=2, MPI_LOCALRANKID=5, FERRY_HOST_DEVICES=3)
        self.assert_refused("not a rank", *command, SLURM_LOCALID="first")
        self.assertIn("put the launcher first", self.call(*command).stderr)

    def test_command_line(self):
        self.assertEqual(self.quiet(FERRY, "libdir"), f"{LIBDIR}\n")
        self.assertRegex(self.quiet(FERRY, "--version"), r"^ferry \d+\.\d+")
        self.assertIn("devices", self.quiet(FERRY, "--help"))
        self.assertIn("--gpu-per-rank", self.quiet(FERRY, "run", "--help"))
        self.assert_refused("no command is called 'walk'", FERRY, "walk")
        self.assert_refused("usage: ferry run", FERRY, "run")
        self.assert_refused("usage: ferry libdir", FERRY, "libdir", "extra")
        self.assert_refused("--fast", FERRY, "run", "--fast", "./runpath")
        self.assert_refused("cannot run ./absent", FERRY, "run", "./absent", status=127)
        self.assert_refused("cannot run ./where.o", FERRY, "run", "./where.o", status=126)
