"""Random C functions that map, update and compute on one array, and return a digest.

A case must give the same digest whether or not the device has memory of its own. So the generator
follows OpenMP's rules to know which side has the latest value of each element, and the case reads
an element only there. A runtime that copies too little leaves an old value to be read. One that
copies too much overwrites a new value with an old one.
"""

from dataclasses import dataclass
from random import Random

import kernels

# Elements before and after those in use, so that no other variable touches the array's mappings.
MARGIN = 2
TYPES = ["unsigned char", "unsigned short", "unsigned", "unsigned long"]


@dataclass
class Mapping:
    span: range
    references: int = 1


def runs_of(elements):
    found = []
    for element in sorted(elements):
        if found and found[-1].stop == element:
            found[-1] = range(found[-1].start, element + 1)
        else:
            found.append(range(element, element + 1))
    return found


class Case:
    def __init__(self, seed):
        self.random = random = Random(seed)
        self.width = random.choice([2, 3, 8])
        self.size = self.width * random.choice([1, 2, 5, 12, 40])
        self.mappings = []
        self.on_host, self.on_device = set(range(self.size)), set()
        self.lines = []

    def emit(self, *lines):
        self.lines += lines

    def part_of(self, span, least=1):
        """Whole and tiny parts are the likeliest."""
        choices = [len(span), len(span), least, 1, self.random.randint(least, len(span))]
        length = self.random.choice(choices)
        last = span.stop - length
        start = self.random.choice([span.start, last, self.random.randint(span.start, last)])
        return range(start, start + length)

    def section(self, span):
        length = self.random.choice([len(span), f"one * {len(span)}"])
        return f"a[{span.start}:{length}]"

    def free_span(self):
        taken = {element for mapping in self.mappings for element in mapping.span}
        gaps = runs_of(set(range(self.size)) - taken)
        return self.part_of(self.random.choice(gaps)) if gaps else None

    def copy(self, elements, direction):
        sides = self.on_host, self.on_device
        source, target = sides if direction == "to" else reversed(sides)
        target -= set(elements)
        target |= source & set(elements)

    def enter(self):
        kind = self.random.choice(["to", "to", "alloc"])
        if self.mappings and self.random.random() < 0.25:
            mapping = self.random.choice(self.mappings)
            mapping.references += 1
            span, is_copied = self.part_of(mapping.span), self.random.random() < 0.5
            modifier = "always, " * is_copied
        elif span := self.free_span():
            self.mappings.append(Mapping(span))
            is_copied, modifier = True, ""
        else:
            return
        if is_copied and kind == "to":
            self.copy(span, "to")
        self.emit(f"#pragma omp target enter data map({modifier}{kind}: {self.section(span)})")

    def leave(self, mapping, kind):
        span = mapping.span if self.random.random() < 0.7 else self.part_of(mapping.span)
        mapping.references = 0 if kind == "delete" else mapping.references - 1
        if kind == "always, from" or (kind == "from" and mapping.references == 0):
            self.copy(span, "from")
        if mapping.references == 0:
            self.mappings.remove(mapping)
            self.on_device -= set(mapping.span)
        self.emit(f"#pragma omp target exit data map({kind}: {self.section(span)})")

    def exit(self):
        if self.mappings:
            kind = self.random.choice(["from", "from", "always, from", "release", "delete"])
            self.leave(self.random.choice(self.mappings), kind)

    def write_on_host(self, span=None):
        span = self.part_of(range(self.size)) if span is None else span
        value = f"i * {self.random.randint(3, 200)}"
        self.emit(f"for (int i = {span.start}; i < {span.stop}; i++) a[i] = {value} + 1;")
        self.on_host |= set(span)
        self.on_device -= set(span)

    def strided_section(self, span):
        """Only forms that the compiler describes exactly; the sections' own test has the rest."""
        random, step = self.random, self.random.randint(2, 4)
        rows = range(-(-span.start // self.width), span.stop // self.width)
        if not rows or random.random() < 0.3:
            part = self.part_of(span)[::step]
            length = random.choice([len(part), f"one * {len(part)}"])
            return f"a[{part.start}:{length}:{step}]", part
        rows = self.part_of(rows)[:: random.choice([1, step])]
        columns = self.part_of(range(1, self.width))[:: random.choice([1, 2])]
        text = "".join(f"[{part.start}:{len(part)}:{part.step}]" for part in (rows, columns))
        return f"grid{text}", [row * self.width + column for row in rows for column in columns]

    def update(self):
        if not self.mappings:
            return
        span = self.random.choice(self.mappings).span
        part = self.part_of(span, least=0)
        is_strided = self.random.random() < 0.6
        text, elements = self.strided_section(span) if is_strided else (self.section(part), part)
        direction = self.random.choice(["to", "from"])
        self.copy(elements, direction)
        self.emit(f"#pragma omp target update {direction}({text})")

    def region(self, reads, writes, clauses, has_end_pointer=False):
        """Its variables p, n and r are declared already."""
        excluded = [] if has_end_pointer else [kernels.between_pointers]
        if "nowait" in clauses:  # clang reads a firstprivate array only when the task runs
            excluded.append(kernels.private_table)
        kernel = kernels.choose(self.random, reads, writes, excluded)
        directive = f"#pragma omp target {kernel.directive} {clauses} map(tofrom: r)"
        return f"{{ {kernel.before}\n{directive}\n{kernel.body}\n}}"

    def launch(self, span, reads, writes, clauses, has_end_pointer):
        region = self.region(reads, writes, clauses, has_end_pointer)
        self.emit(f"{{ T *p = a + {span.start}; int n = {len(span)}; unsigned long r = 1;")
        self.emit(region, "digest = digest * 33 + r; }")

    def is_mapped(self, element):
        return any(element in mapping.span for mapping in self.mappings)

    def note_device_write(self, span):
        self.on_device |= set(span)
        self.on_host -= set(span)

    def compute_on_resident(self):
        if not self.mappings:
            return self.enter()
        whole = self.random.choice(self.mappings).span
        valid = runs_of(self.on_device & set(whole))
        reads = bool(valid) and self.random.random() < 0.8
        span = self.part_of(self.random.choice(valid) if reads else whole, least=0)
        writes = not reads or self.random.random() < 0.7
        # An end pointer that is also the start of another mapping belongs to that one.
        has_end_pointer = span.stop in whole or not self.is_mapped(span.stop)
        clauses = self.random.choice(["", "map(p[0:n])", "map(alloc: p[0:n])", "map(from: p[:n])"])
        self.launch(span, reads, writes, clauses, has_end_pointer)
        if writes:
            self.note_device_write(span)

    def fresh_span(self):
        """One that is not mapped, and whose latest values the host has."""
        span = self.free_span()
        if span and not self.on_host.issuperset(span):
            self.write_on_host(span)
        return span

    def compute_on_fresh(self):
        if span := self.fresh_span():
            kind = self.random.choice(["to", "from", "tofrom", "tofrom"])
            has_end_pointer = not self.is_mapped(span.stop)
            self.launch(span, kind != "from", kind != "to", f"map({kind}: p[0:n])", has_end_pointer)

    def compute_from_threads(self):
        """Each thread maps its own share. The shares touch, and some are empty."""
        if not (span := self.fresh_span()):
            return
        count = self.random.randint(2, 5)
        cuts = sorted(self.random.randint(span.start, span.stop) for _ in range(count - 1))
        bounds = ", ".join(map(str, [span.start, *cuts, span.stop]))
        self.emit(
            f"{{ static const int bounds[] = {{{bounds}}}; unsigned long total = 0;",
            f"#pragma omp parallel for num_threads({count}) reduction(+: total)",
            f"for (int k = 0; k < {count}; k++) {{",
            "T *p = a + bounds[k]; int n = bounds[k + 1] - bounds[k]; unsigned long r = k;",
            self.region(True, True, "map(tofrom: p[0:n])"),
            "total += r * (k + 1); } digest = digest * 33 + total; }",
        )

    def compute_deferred(self):
        """A chain of tasks that uploads, computes and downloads, with a host task at its end."""
        if not (span := self.fresh_span()):
            return
        order = "nowait depend(inout: p[0])"
        self.emit(
            f"{{ T *p = a + {span.start}; int n = {len(span)}; unsigned long r = 1;",
            f"#pragma omp target enter data map(to: p[0:n]) {order}",
            f"for (int k = 0; k < {self.random.randint(1, 4)}; k++)",
            self.region(True, True, f"map(alloc: p[0:n]) {order}"),
            f"#pragma omp target exit data map(from: p[0:n]) {order}",
            "#pragma omp task shared(r) depend(in: p[0])",
            "r += p[0];",
            "#pragma omp taskwait",
            "digest = digest * 33 + r; }",
        )

    def compute_through_structures(self):
        """Pointer members reach the array: one by clauses, or many by a mapper."""
        if not (span := self.fresh_span()):
            return
        count = self.random.choice([1, 1, 2, 5])
        starts = [self.random.choice(span) for _ in range(count)]
        views = ", ".join(f"{{{k + 2}, a + {at}, {span.stop - at}}}" for k, at in enumerate(starts))
        clauses = f"map(views[0:{count}])"
        if count == 1:
            members = "map(views[0].scale, views[0].length, views[0].data[0:views[0].length])"
            clauses = self.random.choice([clauses, members])
        self.emit(
            f"{{ struct view views[] = {{{views}}}; unsigned long r = 0;",
            f"#pragma omp target {clauses} map(r)",
            f"for (int k = 0; k < {count}; k++) for (int i = 0; i < views[k].length; i++)",
            "r += views[k].data[i] += views[k].scale++;",
            "digest = digest * 33 + r + views[0].scale + (views[0].data - a); }",
        )

    def text(self, name):
        random = self.random
        computations = [self.compute_on_resident] * 5 + [self.compute_on_fresh] * 2
        computations += [self.compute_from_threads, self.compute_deferred]
        computations += [self.compute_through_structures]
        others = [self.enter, self.enter, self.exit, self.write_on_host, self.update, self.update]
        # Regions take nearly all of the time to build, so each case has one.
        for _ in range(random.randint(1, 6)):
            random.choice(others)()
        random.choice(computations)()
        for _ in range(random.randint(0, 5)):
            random.choice(others)()
        while self.mappings:
            self.leave(random.choice(self.mappings), "from")
        for run in runs_of(self.on_host):
            self.emit(
                f"for (int i = {run.start}; i < {run.stop}; i++) digest = digest * 33 + a[i];"
            )

        total = self.size + 2 * MARGIN
        storage, release = random.choice(
            [
                (f"static T storage[{total}]", ""),
                (f"T storage[{total}]", ""),
                (f"T *storage = malloc({total} * sizeof(T))", "free(storage);"),
            ]
        )
        body = "\n".join(self.lines)
        return f"""
static unsigned long {name}(int one)
{{
typedef {random.choice(TYPES)} T;
struct view {{ unsigned scale; T *data; int length; }};
#pragma omp declare mapper(struct view v) map(v, v.data[0:v.length])
{storage};
T *a = storage + {MARGIN}, (*grid)[{self.width}] = (void *)a;
unsigned long digest = 0;
for (int i = 0; i < {self.size}; i++) a[i] = i;
{body}
#ifdef _OPENMP
for (int i = 0; i < {self.size}; i++) digest += omp_target_is_present(a + i, 0);
#endif
{release}
return digest;
}}
"""


def program(seeds):
    """Prints each case's seed and digest on a line."""
    cases = "".join(Case(seed).text(f"case_{seed}") for seed in seeds)
    calls = "".join(f'dprintf(1, "{seed} %lx\\n", case_{seed}(argc));\n' for seed in seeds)
    headers = "#ifdef _OPENMP\n#include <omp.h>\n#endif\n#include <stdio.h>\n#include <stdlib.h>\n"
    return f"{headers}{kernels.HELPERS}{cases}\nint main(int argc, char **argv)\n{{\n{calls}}}\n"
