"""Gives each variable its place in the twin."""

import re

from .ir import Unsupported, round_up, split
from .parse import PREFIX, plain_name

# engine/thread.h has the same two addresses. They fit AMD's 32-bit shared pointers.
SHARED_BASE = 0x7C000000
DYNAMIC_SHARED_BASE = 0x7D000000


def constant_address(address):
    return f"inttoptr (i64 {address} to ptr)"


def place_shared(module, substitutes):
    """Returns the size of the module's static shared memory."""
    used = 0
    for variable in filter(lambda variable: variable.is_shared, module.variables):
        size, alignment = module.types.layout(variable.type)
        if size == 0 or not variable.value:
            substitutes[variable.name] = constant_address(DYNAMIC_SHARED_BASE)
            continue
        used = round_up(used, variable.alignment or alignment)
        substitutes[variable.name] = constant_address(SHARED_BASE + used)
        used += size
    return round_up(used, 16)


def link_function_arrays(module, substitutes):
    """Does what the linker does for AMD's constructors and destructors."""
    by_name = {plain_name(variable.name): variable for variable in module.variables}
    for phase, listing in (("init", "llvm.global_ctors"), ("fini", "llvm.global_dtors")):
        start, end = (by_name.get(f"__{phase}_array_{bound}") for bound in ("start", "end"))
        if not start or start.value:
            continue
        entries = [
            re.search(r"i32 (\d+), (ptr \S+),", e) for e in split(by_name[listing].value[1:-1])
        ]
        functions = [entry[2] for entry in sorted(entries, key=lambda entry: int(entry[1]))]
        start.type, start.value = f"[{len(functions)} x ptr]", f"[{', '.join(functions)}]"
        substitutes[end.name] = f"getelementptr (ptr, ptr @{start.name}, i64 {len(functions)})"


def place(module):
    """Leaves only variables in global memory. Returns what stands for the others, and the size of
    static shared memory."""
    substitutes = dict(module.aliases) | dict.fromkeys(module.weak_references, "null")
    shared_bytes = place_shared(module, substitutes)
    link_function_arrays(module, substitutes)
    kept = []
    for variable in module.variables:
        if variable.name in substitutes or not variable.name.startswith('"' + PREFIX):
            continue
        if variable.value:
            kept.append(variable)
        elif variable.is_weak_reference:
            substitutes[variable.name] = "null"
        else:
            raise Unsupported(f"{plain_name(variable.name)}, which nothing defines")
    module.variables = kept
    return substitutes, shared_bytes
