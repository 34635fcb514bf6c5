import json
import unittest

from support import BUILD, CC, FERRY, LINK, WHERE, CommandTest

SIMULATOR = BUILD / "unittests/sim/lib"
HAS_SIMULATOR = all((SIMULATOR / f"lib{name}.so.1").exists() for name in ("cuda", "hsa-runtime64"))
PACKAGE_MAGIC = b"\x10\xff\x10\xad"


def machine(nvidia="", amd=""):
    return {"LD_LIBRARY_PATH": SIMULATOR, "FERRY_SIM_CUDA": nvidia, "FERRY_SIM_HSA": amd}


class DevicesTest(CommandTest):
    def survey(self, *arguments, **options):
        answer = json.loads(self.quiet(FERRY, "devices", "--json", *arguments, **options))
        return {plugin["name"]: plugin for plugin in answer["plugins"]}, answer.get("program")


class Devices(DevicesTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.call(CC, *LINK, WHERE, "-o", "where")

    def test_plugins_have_devices_or_a_reason(self):
        plugins, program = self.survey(FERRY_HOST_DEVICES=3)
        self.assertIsNone(program)
        self.assertEqual([device["kind"] for device in plugins["host"]["devices"]], ["cpu"] * 3)
        self.assertGreater(plugins["host"]["devices"][0]["memory_bytes"], 1 << 20)
        for plugin in plugins.values():
            self.assertNotEqual(bool(plugin["devices"]), bool(plugin["problem"]))
        self.assertIn("host: 1 device\n", self.quiet(FERRY, "devices", FERRY_HOST_DEVICES=1))

    def test_a_program_is_placed(self):
        _, program = self.survey("where")
        self.assertEqual([image["devices"] for image in program["images"]], [[0, 1, 2, 3]])
        self.assertEqual(program["notes"], [])
        self.assertIn("runs on devices 0, 1, 2, 3", self.quiet(FERRY, "devices", "where"))

    def test_reasons_to_stay_on_the_host(self):
        report = self.quiet(FERRY, "devices", "where", status=1, FERRY_HOST_DEVICES=0)
        self.assertIn("the host plugin has no device", report)
        report = self.quiet(FERRY, "devices", "where", OMP_TARGET_OFFLOAD="Disabled")
        self.assertIn("OMP_TARGET_OFFLOAD is disabled", report)
        self.assertIn("holds no device image", self.quiet(FERRY, "devices", "true", status=1))

    def test_any_file_name_gives_valid_json(self):
        name = 'a"\\\n\udcff'
        (self.folder / name).symlink_to("where")
        self.assertEqual(self.survey(name)[1]["path"], 'a"\\\n\ufffd')

    def test_bad_files_are_refused_with_the_cause(self):
        whole = (self.folder / "where").read_bytes()
        package = whole.index(PACKAGE_MAGIC)
        files = {
            "not a compiled program": b"#!/bin/sh\n",
            "cut short": whole[: len(whole) // 2],
            "damaged": whole[: package + 16] + b"\xff" * 8 + whole[package + 24 :],
        }
        for message, content in files.items():
            (self.folder / "bad").write_bytes(content)
            self.assert_refused(message, FERRY, "devices", "bad", status=1)
        self.assert_refused("absent is not a file", FERRY, "devices", "absent", status=1)


@unittest.skipUnless(HAS_SIMULATOR, "the simulator needs both GPU plugins")
class SimulatedDevices(DevicesTest):
    """No kernel runs here; the simulator only has to describe its GPUs."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.call(CC, "-Werror", "-O2", "--offload-arch=sm_90,gfx90a,cpu", WHERE, "-o", "all")

    def test_one_binary_for_three_vendors(self):
        gpus = machine(nvidia="sm_80,sm_90", amd="gfx90a")
        plugins, program = self.survey("all", FERRY_HOST_DEVICES=1, **gpus)
        placed = {image["offload_arch"]: image["devices"] for image in program["images"]}
        self.assertEqual(placed, {"sm_90": [0], "gfx90a": [1], "cpu": [2]})
        self.assertIn("--offload-arch=sm_80", plugins["cuda"]["devices"][0]["problem"])

    def test_rocm_is_taken_from_rocm_path_and_named(self):
        gpus = machine(amd="gfx90a")
        usual = f"{gpus['LD_LIBRARY_PATH']}/libhsa-runtime64.so.1"
        self.assertIn(f"driver: {usual}", self.quiet(FERRY, "devices", **gpus))
        (self.folder / "rocm").mkdir()
        (self.folder / "rocm/lib").symlink_to(gpus["LD_LIBRARY_PATH"])
        plugins, _ = self.survey("all", ROCM_PATH=self.folder / "rocm", **gpus)
        self.assertEqual(
            plugins["amdgpu"]["driver"], f"{self.folder}/rocm/lib/libhsa-runtime64.so.1"
        )

    def test_the_wrong_gpu(self):
        report = self.quiet(FERRY, "devices", "all", **machine(nvidia="sm_80"))
        self.assertIn("no device here has this architecture", report)
        self.assertIn("the amdgpu plugin has no device", report)

    def test_a_requirement_that_is_not_met(self):
        source = "#pragma omp requires unified_shared_memory\n" + WHERE.read_text()
        self.quiet(CC, "-O2", "--offload-arch=gfx90a", "-x", "c", "-", "-o", "usm", stdin=source)
        plugins, _ = self.survey("usm", status=1, **machine(amd="gfx90a"))
        self.assertIn("unified_shared_memory", plugins["amdgpu"]["devices"][0]["problem"])
        self.survey("usm", FERRY_SIM_UNIFIED=1, **machine(amd="gfx90a"))

    def test_ranks_prefer_gpus(self):
        command = FERRY, "run", "--gpu-per-rank", "printenv", "OMP_DEFAULT_DEVICE"
        gpus = machine(nvidia="sm_90,sm_90,sm_90")
        self.assertEqual(self.quiet(*command, SLURM_LOCALID=4, **gpus), "1\n")

    def test_native(self):
        command = CC, "--offload-arch=native", "--showme:compile"
        flags = self.quiet(*command, **machine(nvidia="sm_80,sm_80", amd="gfx1100"))
        self.assertEqual(flags.count("--offload-arch=sm_80"), 1)
        self.assertIn("--offload-arch=gfx1100", flags)
        self.assert_refused("found no GPU", *command, status=1, **machine())

    def test_missing_rocm_libraries_are_named(self):
        source = "#include <math.h>\nint main(int n, char **) {\n#pragma omp target map(n)\n"
        source += "n = sin(n);\nreturn n; }"
        command = CC, "--offload-arch=gfx90a", "-x", "c", "-", "-lm"
        refusal = self.call(*command, stdin=source, status=1, HIP_DEVICE_LIB_PATH=self.folder)
        self.assertIn("Install rocm-device-libs", refusal.stderr)
