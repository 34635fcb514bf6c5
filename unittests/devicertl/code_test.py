"""Checks what is left of the runtime in optimised kernels, and that programs link for more GPUs.

Usage: code_test.py FERRY_BIN_DIR [unittest arguments]. FERRY_CC chooses the compiler.
"""

import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
BIN = Path(sys.argv.pop(1)).resolve()


def build(folder, source, *flags):
    wrapper = BIN / ("ferry-c++" if source.suffix == ".cpp" else "ferry-cc")
    command = [wrapper, source, "-fopenmp-version=52", *flags, "-lm"]
    subprocess.run(command, cwd=folder, check=True, timeout=600)


def optimised_kernels(architecture):
    """Maps each function of kernels.c to its kernel's final IR."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O2", f"--offload-arch={architecture}", "-Wl,--save-temps"]
        build(folder, HERE / "kernels.c", *flags)
        (bitcode,) = [*Path(folder).glob("*precodegen.bc"), *Path(folder).glob("*postopt.bc")]
        text = subprocess.check_output(["llvm-dis-22", bitcode, "-o", "-"], text=True)
    kernel = r"^define [^\n]*@__omp_offloading_[^_]+_[^_]+_(\w+)_l\d+\((.*?)^}"
    return dict(re.findall(kernel, text, re.MULTILINE | re.DOTALL))


def calls(kernel):
    callees = re.findall(r"\bcall\b[^@\n]*?[@%]([\w.]+)\(", kernel)
    return [name for name in callees if not name.startswith("llvm.")]


def blocks_without_parcel(kernel):
    """The blocks that a launch with no parcel can reach."""
    tag = re.search(r"(%\w+) = and i64 %\w+, 3\n", kernel)[1]
    has_parcel = re.search(rf"(%\w+) = icmp eq i64 {tag}, 1\n", kernel)[1]
    kernel = re.sub(rf"br i1 {has_parcel}, label %[\w.]+,", "br", kernel)
    entry, *others = kernel.split("\n\n")
    unvisited = {block.split(":")[0]: block for block in others}
    reached = [entry]
    for block in reached:
        labels = re.findall(r"label %([\w.]+)", block)
        reached += filter(None, (unvisited.pop(label, None) for label in labels))
    return reached


class Code(unittest.TestCase):
    def check(self, architecture):
        kernels = optimised_kernels(architecture)
        for name in ("saxpy", "thread_numbers", "dot", "row_sums", "dynamic_schedule"):
            self.assertEqual(calls(kernels[name]), [], name)
        for name in ("saxpy", "thread_numbers"):
            self.assertNotIn("addrspace(3)", kernels[name], name)
        # One barrier after the loop, rather than any for each chunk.
        blocks = blocks_without_parcel(kernels["saxpy"])
        self.assertTrue(any("fmul" in block or "fma" in block for block in blocks))
        self.assertLessEqual(sum("barrier" in block for block in blocks), 1)
        # These two show that the checks above can fail.
        self.assertIn("addrspace(3)", kernels["dot"])
        self.assertIn("malloc", calls(kernels["sets_threads"]))

    def test_nvidia(self):
        self.check("sm_90")

    def test_amd(self):
        self.check("gfx90a")


class Links(unittest.TestCase):
    def test_other_architectures(self):
        sources = sorted((HERE.parent / "programs/device").glob("*.c*"))
        self.assertTrue(sources)
        for source in sources:
            with self.subTest(source.name), tempfile.TemporaryDirectory() as folder:
                build(folder, source, "-O0", "--offload-arch=sm_75,sm_120,gfx942")


if __name__ == "__main__":
    unittest.main()
