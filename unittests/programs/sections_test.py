"""Enumerates the shapes of `target update` sections through a real compiler.

    sections_test.py BUILD COMPILER

Each shape is run in a process of its own. It must move exactly the elements that a loop over the
same bounds names, or be refused. Which shapes may be refused is fixed here, as are the few that no
runtime can tell from a different, valid one.
"""

import itertools
import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

EXTENT = 6
REFUSED, WRONG = 1, 3


@dataclass(frozen=True)
class Dimension:
    text: str
    lower: int
    length: int = 1
    step: int = 1

    is_subscript = property(lambda self: ":" not in self.text)
    has_variable_length = property(lambda self: ":n" in self.text)
    has_variable_step = property(lambda self: self.text.endswith(":n2"))


# n1, n2 and n3 are variables with those values.
DIMENSIONS = [
    Dimension("2", 2),
    Dimension("0:1", 0),
    Dimension("1:3", 1, 3),
    Dimension("2:n1", 2),
    Dimension("0:n3", 0, 3),
    Dimension(f"0:{EXTENT}", 0, EXTENT),
    Dimension("0:3:2", 0, 3, 2),
    Dimension("1:n2:3", 1, 2, 3),
    Dimension("1:2:n2", 1, 2, 2),
]
# How the array is reached, and what else the directive names.
FORMS = {
    "alone": "{}",
    "pointer": "{}",
    "member": "{}",
    "first member": "s.last, {}",
    "last member": "{}, s.first",
    "middle member": "s.first, {}, s.last",
    "with another": "{}, other[0:n3]",
    "after a member": "s.first, {}",
    "deferred": "{}",
}


@dataclass
class Shape:
    element: str
    form: str
    dimensions: tuple

    @property
    def array(self):
        name = f"{self.element}{len(self.dimensions)}"
        is_member = self.form.endswith("member") and self.form != "after a member"
        return f"s.{name}" if is_member else f"p_{name}" if self.form == "pointer" else name

    @property
    def clause(self):
        section = self.array + "".join(f"[{d.text}]" for d in self.dimensions)
        return f"to({FORMS[self.form].format(section)})" + " nowait" * (self.form == "deferred")

    @property
    def sections(self):
        return list(itertools.dropwhile(lambda d: d.is_subscript, self.dimensions))

    def code(self, number):
        loops = "".join(
            f"for (int i{k} = 0; i{k} < {d.length}; i{k}++) " for k, d in enumerate(self.dimensions)
        )
        index = "".join(f"[{d.lower} + i{k} * {d.step}]" for k, d in enumerate(self.dimensions))
        return f"""static void shape{number}(int n1, int n2, int n3) {{
            fill(1);
            #pragma omp target update {self.clause}
            #pragma omp taskwait
            fetch();
            {loops}{self.array}{index}--;
        }}"""


def shapes(version):
    def of_rank(rank):
        every = itertools.product(DIMENSIONS, repeat=rank)
        return [sizes for sizes in every if not all(d.is_subscript for d in sizes)]

    for element in "double", "char":
        for sizes in of_rank(1) + of_rank(2) + of_rank(3)[element == "char" :: 2]:
            yield Shape(element, "alone", sizes)
    for form in list(FORMS)[1:]:
        if version < 22 and "member" in form:
            continue  # those compilers crash on many of them
        for sizes in of_rank(1) + of_rank(2)[len(form) % 2 :: 5 if form == "deferred" else 2]:
            yield Shape("double", form, sizes)


def write_program(path, cases):
    arrays = [(t, r) for t in ("double", "char") for r in (1, 2, 3)]
    declared = "".join(f"{t} {t}{r}{f'[{EXTENT}]' * r};" for t, r in arrays)
    pointers = "".join(f"{t} (*p_{t}{r}){f'[{EXTENT}]' * (r - 1)} = {t}{r};" for t, r in arrays)

    def each(statement):
        names = [(t, f"{prefix}{t}{r}") for t, r in arrays for prefix in ("", "s.")]
        return "".join(
            f"for (size_t i = 0; i < sizeof {name} / sizeof({t}); i++) "
            + statement.format(f"(({t} *){name})[i]")
            for t, name in names
        )

    everything = ", ".join(["s", "other", *(f"{t}{r}" for t, r in arrays)])
    path.write_text(f"""
        #include <stdio.h>
        #include <sys/wait.h>
        #include <unistd.h>
        {declared} {pointers} double other[3];
        struct {{ double first; {declared} double last; }} s;
        static void fill(int value) {{ {each("{} = value;")} }}
        static void fetch(void) {{
            #pragma omp target exit data map(from: {everything})
        }}
        static int is_clear(void) {{ {each("if ({}) return 0;")} return 1; }}
        {"".join(case.code(i) for i, case in enumerate(cases))}
        static void (*const shapes[])(int, int, int) = {{
            {", ".join(f"shape{i}" for i in range(len(cases)))}}};
        int main(int argc, char **argv) {{
            #pragma omp target enter data map(to: {everything})
            #pragma omp target
            ;
            for (int i = 0; i < {len(cases)}; i++) {{
                int status;
                if (fork() == 0) {{
                    shapes[i](argc, argc + 1, argc + 2);
                    _exit(is_clear() ? 0 : {WRONG});
                }}
                wait(&status);
                dprintf(1, "%d\\n", WIFEXITED(status) ? WEXITSTATUS(status) : 128);
            }}
        }}
    """)


def arrives_as_contiguous(shape, version):
    """Whether the compiler passes one range for a section that is not one."""
    outer, *inner = shape.sections
    has_constant_step = any(d.step > 1 and not d.has_variable_step for d in shape.sections)
    if version >= 22 and has_constant_step:
        return False
    # A dimension that may be whole, for all the compiler knows, is taken to be.
    return all(d.lower == 0 and (d.length == EXTENT or d.has_variable_length) for d in inner)


def allowed(shape, version, has_text):
    """The exit statuses that the shape may have."""
    sections = shape.sections
    has_step = any(d.step > 1 for d in sections)
    undetectable = {0, WRONG}
    unless_text = {0, REFUSED} if has_text else undetectable
    if arrives_as_contiguous(shape, version):
        if has_step:
            return unless_text
        return undetectable if any(d.length < EXTENT for d in sections[1:]) else {0}
    statuses = {0}
    if shape.form in ("middle member", "after a member"):
        statuses.add(REFUSED)
    if not has_text and sections[-1].has_variable_length:
        statuses.add(REFUSED)
    if shape.array.startswith("s."):
        return statuses
    if len(sections) < len(shape.dimensions):
        statuses |= unless_text
    for outer in sections[:-1]:
        if outer.lower > 0 and outer.step > 1 and (outer.has_variable_step or not has_text):
            statuses |= unless_text
    return statuses


def compile_program(build, compiler, has_text, *arguments):
    """Plain clang, without -g, does not pass the text of a clause. The wrappers ask it to."""
    wrapper = [Path(build, "bin/ferry-cc"), "--showme", *arguments]
    shown = subprocess.check_output(wrapper, env=os.environ | {"FERRY_CC": compiler}, text=True)
    command = shlex.split(shown)
    if not has_text:
        command[command.index("-Xarch_host") + 1] = "-w"
    subprocess.run(command, check=True)


def main(build, compiler):
    version = int(subprocess.check_output([compiler, "-dumpversion"], text=True).split(".")[0])
    cases = list(shapes(version))
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "shapes.c"), Path(folder, "shapes")
        write_program(source, cases)
        for has_text, level in (True, "-O0"), (False, "-O1"):
            compile_program(build, compiler, has_text, source, level, "-w", "-o", program)
            done = subprocess.run([program], capture_output=True, text=True, check=True)
            statuses = list(map(int, done.stdout.split()))
            assert done.stderr.count("cannot update the strided") == statuses.count(REFUSED)
            for shape, status in zip(cases, statuses, strict=True):
                if status not in allowed(shape, version, has_text):
                    failures += 1
                    print(f"{level} {shape.element} {shape.clause}: status {status}")
            counts = [statuses.count(status) for status in (0, REFUSED, WRONG)]
            print(level, "{} right, {} refused, {} that cannot be detected".format(*counts))
    return failures > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
