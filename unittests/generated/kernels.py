"""Target regions for generated cases.

Each works on p[0] to p[n - 1], folds what it read into `r`, and gives the same result however many
teams and threads run it. All arithmetic is unsigned, so the order of a reduction does not matter.
"""

from dataclasses import dataclass


@dataclass
class Kernel:
    directive: str  # what follows `target`; clauses are added to it
    body: str
    before: str = ""  # declarations on the host


def threads(random):
    return random.choice(["", f" num_threads({random.choice([1, 2, 3, 5, 33])})"])


def teams(random):
    count = random.choice([1, 2, 3, 7])
    limit = random.choice(["", "", f" thread_limit({random.choice([1, 4, 64])})"])
    return f" num_teams({count}){limit}"


def schedule(random):
    kind = random.choice(["static", "dynamic", "guided"])
    return random.choice(["", f" schedule({kind})", f" schedule({kind}, {random.randint(1, 9)})"])


def loop(statement):
    return f"for (int i = 0; i < n; i++) {{ {statement} }}"


def serial(random, change):
    return Kernel("", loop(f"{change} r = r * 31 + p[i];"))


def between_pointers(random, change):
    body = f"for (T *q = p; q != end; q++) {{ long i = q - p; {change} r += *q; }}"
    return Kernel("", body, "T *end = p + n;")


def parallel_loop(random, change):
    directive = f"parallel for{threads(random)}{schedule(random)} reduction(+: r)"
    return Kernel(directive, loop(f"{change} r += p[i] * (i + 1UL);"))


def combined_loop(random, change):
    clauses = random.choice([teams(random), ""]) + schedule(random)
    clauses += random.choice(["", "", f" dist_schedule(static, {random.randint(1, 20)})"])
    operator, fold = random.choice([("+", "r += p[i];"), ("^", "r ^= p[i] * (i + 1UL);")])
    directive = f"teams distribute parallel for{clauses} reduction({operator}: r)"
    return Kernel(directive, loop(f"{change} {fold}"))


def plain_loop(random, change):
    simd = random.choice(["", " simd"])
    return Kernel(
        f"teams distribute parallel for{simd}{random.choice([teams(random), ''])}", loop(change)
    )


def atomic_loop(random, change):
    body = loop(f"{change}\n#pragma omp atomic\nr += p[i];")
    return Kernel(f"teams distribute{teams(random)}", body)


def rows_then_columns(random, change):
    width = random.randint(1, 12)
    body = f"""for (int row = 0; row < n; row += {width}) {{
        int last = row + {width} < n ? row + {width} : n;
        unsigned long sum = row;
        #pragma omp parallel for{threads(random)} reduction(+: sum)
        for (int i = row; i < last; i++) {{ {change} sum += p[i]; }}
        r += sum * sum;
    }}"""
    return Kernel(f"teams distribute{teams(random)} reduction(+: r)", body)


def phases(random, change):
    """Parallel regions with serial code between them."""
    body = f"""{{
        unsigned long most = 0;
        #pragma omp parallel for{threads(random)}{schedule(random)} reduction(max: most)
        {loop(f"{change} most = p[i] > most ? p[i] : most;")}
        unsigned long scale = most % 7 + 1;
        #pragma omp parallel{threads(random)}
        {{
            #pragma omp single
            r += scale;
            #pragma omp for reduction(+: r)
            {loop("r += p[i] * scale;")}
        }}
    }}"""
    return Kernel("", body)


def nested_regions(random, change):
    body = loop(f"{change} r += nested_sum(p[i] % 5);")
    return Kernel(f"parallel for{threads(random)} reduction(+: r)", body)


def private_table(random, change):
    size = random.choice([1, 3, 40])
    before = f"unsigned table[{size}]; for (int i = 0; i < {size}; i++) table[i] = i * 7 + n;"
    body = loop(f"{change} r += p[i] ^ table[i % {size}]++;")
    return Kernel("firstprivate(table)", body, before)


KINDS = [
    serial,
    between_pointers,
    between_pointers,
    parallel_loop,
    combined_loop,
    plain_loop,
    atomic_loop,
    rows_then_columns,
    phases,
    nested_regions,
    private_table,
]

HELPERS = """
#pragma omp begin declare target
__attribute__((noinline)) static unsigned long nested_sum(int count)
{
    unsigned long sum = 0;
    #pragma omp parallel for num_threads(2) reduction(+: sum)
    for (int i = 0; i < count; i++)
        sum += i + 1;
    return sum;
}
#pragma omp end declare target
"""


def choose(random, reads, writes, excluded):
    factor = random.randint(2, 99)
    change = f"p[i] = {f'p[i] * {factor}u' if reads else factor} + i;" if writes else ""
    kinds = [kind for kind in KINDS if kind not in excluded]
    return random.choice(kinds)(random, change)
