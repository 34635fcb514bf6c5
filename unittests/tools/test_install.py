import json
import re
import shlex
import shutil

from support import BUILD, WHERE, CommandTest


class InstalledTree(CommandTest):
    """An installation that was moved afterwards, used as its documents say."""

    @classmethod
    def install(cls):
        cls.call("cmake", "--install", BUILD, "--prefix", cls.folder / "first")
        return cls.folder / "first"

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.prefix = cls.install().rename(cls.folder / "moved here")
        cls.libdir = cls.prefix / "lib/ferry"
        cls.examples = cls.prefix / "share/doc/ferry/examples"

    def configure(self, source, name, *options, **settings):
        prefix = f"-DCMAKE_PREFIX_PATH={self.prefix}"
        return self.call("cmake", "-S", source, "-B", name, prefix, *options, **settings)

    def build(self, source, name, *options, **settings):
        self.configure(source, name, *options, **settings)
        self.quiet("cmake", "--build", name)

    def assert_heat_is_solved(self, program, **settings):
        self.assertRegex(
            self.quiet(program, 33, 51, **settings), r"(?s)^Running on device 0.*right"
        )
        self.assertIn(str(self.libdir), self.quiet("ldd", program))

    def test_nothing_points_back_or_takes_over(self):
        self.assertEqual(self.quiet(self.prefix / "bin/ferry", "libdir"), f"{self.libdir}\n")
        self.assertEqual(list((self.prefix / "lib").glob("*.so*")), [])
        for file in [*self.prefix.glob("bin/*"), *self.libdir.rglob("*.so*")]:
            self.assertNotIn(str(BUILD), self.quiet("readelf", "--dynamic", file), file)

    def test_a_plugin_that_was_not_built_is_explained(self):
        plugin = self.libdir / "plugins/ferry-host.so"
        self.addCleanup(plugin.rename(self.folder / "aside").rename, plugin)
        report = self.quiet(self.prefix / "bin/ferry", "devices")
        self.assertIn("host: no devices: Ferry was built without", report)

    def test_every_command_has_a_manual_page(self):
        for command in self.prefix.glob("bin/*"):
            self.assertTrue((self.prefix / f"share/man/man1/{command.name}.1").is_file(), command)
        names = re.findall(r"(?m)^  (\w+) ", self.quiet(self.prefix / "bin/ferry", "--help"))
        self.assertIn("run", names)
        for name in names:
            self.assertIn(f".B ferry {name}", (self.prefix / "share/man/man1/ferry.1").read_text())

    def test_wrapper_as_the_compiler_of_make_and_cmake(self):
        compiler = self.prefix / "bin/ferry-cc"
        shutil.copy(WHERE, self.folder)
        self.quiet("make", "where", f"CC={shlex.quote(str(compiler))}")
        self.assert_runs_on_ferry("./where", libdir=self.libdir)
        self.build(self.examples / "heat", "wrapped", f"-DCMAKE_C_COMPILER={compiler}")
        self.assert_heat_is_solved("wrapped/heat")

    def test_find_package(self):
        self.build(self.examples / "heat", "found", CC="clang-22")
        self.assert_heat_is_solved("found/heat")
        refusal = self.configure(self.examples / "heat", "gcc", CC="gcc", status=1).stderr
        self.assertIn("CMAKE_C_COMPILER", refusal)

    def pkg_config(self, *arguments):
        folder = self.prefix / "lib/pkgconfig"
        return shlex.split(self.quiet("pkg-config", *arguments, PKG_CONFIG_PATH=folder))

    def test_pkg_config(self):
        compiling, linking = (self.pkg_config(step, "ferry") for step in ("--cflags", "--libs"))
        self.quiet("clang-22", "-c", WHERE, *compiling)
        for inputs in ["where.o"], [WHERE, *compiling]:
            self.quiet("clang-22", *inputs, *linking, "-o", "pc")
            self.assert_runs_on_ferry("./pc", libdir=self.libdir)
        flags = self.pkg_config("--cflags", "ferry-plugin")
        self.quiet("gcc", *flags, "-fsyntax-only", self.examples / "plugin/guard.c")

    def test_plugin_from_outside_the_tree(self):
        self.build(self.examples / "plugin", "plugin", CC="gcc")
        path = {"FERRY_PLUGIN_PATH": self.folder / "plugin"}
        for name in "heat/heat", "plugin/overrun":
            source = self.examples / f"{name}.c"
            self.quiet(self.prefix / "bin/ferry-cc", source, "-lm", "-o", source.stem)

        survey = json.loads(
            self.quiet(self.prefix / "bin/ferry", "devices", "--json", "heat", **path)
        )
        numbers = {p["name"]: [d["number"] for d in p["devices"]] for p in survey["plugins"]}
        self.assertEqual(numbers["guard"], [0])
        self.assert_heat_is_solved("./heat", **path)
        self.call("./overrun", status=-11, LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=0, **path)


class DebianPackage(InstalledTree):
    """The same checks on the contents of the .deb. CI runs these; they need dpkg-dev."""

    @classmethod
    def install(cls):
        cls.call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", cls.folder)
        (cls.package,) = cls.folder.glob("ferry_*.deb")
        cls.call("dpkg-deb", "--extract", cls.package, "root")
        return cls.folder / "root/usr"

    def test_dependencies(self):
        field = self.quiet("dpkg-deb", "--field", self.package, "Depends")
        names = {item.split()[0] for item in field.split(",")}
        self.assertLessEqual({"libc6", "libelf1", "libglib2.0-0", "clang-22"}, names)
        self.assertEqual(
            [n for n in names if re.match(r"liboffload|libllvm|libstdc|libhsa", n)], []
        )
        self.call("apt-get", "install", "--simulate", self.package)
