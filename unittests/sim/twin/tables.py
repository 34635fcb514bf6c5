"""The records that engine/module.h declares, and an entry function for each kernel."""

import re

from .ir import bracketed, round_up, take_type
from .parse import plain_name


class Tables:
    def __init__(self, module):
        self.module = module
        self.lines = []

    def constant(self, type_name, value):
        name = f"@sim.table{len(self.lines)}"
        self.lines.append(f"{name} = private constant {type_name} {value}")
        return f"ptr {name}"

    def string(self, text):
        length = len(re.sub(r"\\..", "_", text)) + 1
        return self.constant(f"[{length} x i8]", f'c"{text}\\00"')

    def array(self, type_name, values):
        items = ", ".join(f"{type_name} {value}" for value in values)
        return self.constant(f"[{len(values)} x {type_name}]", f"[{items}]")

    def entry(self, kernel):
        """Defines a function that takes a pointer to each argument. Returns it, and the arguments'
        sizes and offsets."""
        name = f"@sim.entry{len(self.lines)}"
        body, arguments, layout, end = [], [], [], 0
        for index, parameter in enumerate(kernel.parameters):
            body.append(f"%slot{index} = getelementptr ptr, ptr %all, i64 {index}")
            body.append(f"%at{index} = load ptr, ptr %slot{index}")
            if "byval(" in parameter:
                type_name = bracketed(parameter[parameter.index("byval(") + len("byval") :])[0]
                arguments.append(f"{parameter.rsplit(' ', 1)[0]} %at{index}")
            else:
                type_name = take_type(parameter)[0]
                body.append(f"%value{index} = load {type_name}, ptr %at{index}, align 1")
                arguments.append(f"{parameter.rsplit(' ', 1)[0]} %value{index}")
            size, alignment = self.module.types.layout(type_name)
            layout.append(f"{{i32 {size}, i32 {round_up(end, alignment)}}}")
            end = round_up(end, alignment) + size
        body.append(f"call void @{kernel.name}({', '.join(arguments)})")
        self.lines += [f"define private void {name}(ptr %all) {{", *body, "ret void", "}"]
        return name, layout

    def kernel(self, kernel):
        entry, layout = self.entry(kernel)
        name, parameters = self.string(plain_name(kernel.name)), self.array("{i32, i32}", layout)
        counts = f"i32 {len(layout)}, i32 {kernel.max_threads}, i32 {kernel.lds_id}"
        return f"{{{name}, ptr {entry}, {parameters}, {counts}}}"


def name_in_image(variable):
    """The NVPTX back end respells the dots in a constructor's name, and only then names the
    variable that points at it. Here the second step has happened without the first."""
    name = plain_name(variable.name)
    if not re.match(r"__(init|fini)_array_object_", name):
        return name
    function = plain_name(variable.value.removeprefix("@"))
    return name.replace(function.replace(".", "_"), function.replace(".", "_$_"))


def describe(module, text, shared_bytes):
    """`text` is the rest of the twin."""
    tables = Tables(module)
    kernels = [tables.kernel(function) for function in module.functions if function.is_kernel]
    variables = [
        f"{{{tables.string(name_in_image(variable))}, ptr @{variable.name}, i64 {size}}}"
        for variable in module.variables
        if (size := module.types.size(variable.type))
    ]
    mentioned = set(re.findall(r'@("[^"]*")(?!\()', text))
    functions = ["@" + function.name for function in module.functions if function.name in mentioned]
    fields = [
        f"{tables.array('{ptr, ptr, ptr, i32, i32, i32}', kernels)}, i64 {len(kernels)}",
        f"{tables.array('{ptr, ptr, i64}', variables)}, i64 {len(variables)}",
        f"{tables.array('ptr', functions)}, i64 {len(functions)}",
        f"i64 {shared_bytes}, i8 {int('@sim_driver_malloc(' in text)}",
    ]
    record = "{ptr, i64, ptr, i64, ptr, i64, i64, i8}"
    return "\n".join([*tables.lines, f"@sim_twin = constant {record} {{{', '.join(fields)}}}", ""])
