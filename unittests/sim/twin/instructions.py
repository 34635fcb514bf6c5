"""Sends a function's memory accesses and GPU instructions to the engine."""

import itertools
import re

from . import calls
from .ir import NAME, Unsupported, bracketed, split, take_type

INSTRUCTION = re.compile(rf"((?:%{NAME} = )?)(\w+)")
ACCESS = re.compile(
    rf"((?:%{NAME} = )?(load|store|atomicrmw \w+|atomicrmw volatile \w+|cmpxchg)"
    r"((?: atomic| weak| volatile)*)) (.*?)"
    r"((?: unordered| monotonic| acquire| release| acq_rel| seq_cst)*), align (\d+)$"
)
CALL = re.compile(rf'(.*? )(?:([@%]{NAME})|asm [a-z ]*"([^"]*)", "[^"]*")(\(.*)')
STACK_ADDRESS = re.compile(
    rf"(%{NAME}) = (?:alloca |bitcast ptr (%{NAME}) to ptr$"
    rf"|getelementptr .*, ptr (%{NAME})(?:, i\d+ \d+)+$)"
)
LAST_OPERAND = re.compile(rf"(.*?) ([%@]{NAME}|\w+ (?:\w+ )*\(.*\)|\w+)$")
WIDEST_ACCESS = 16


class Rewriter:
    def __init__(self, module):
        self.module = module
        self.defined = {function.name for function in module.functions} | module.aliases.keys()
        self.numbers = itertools.count()
        self.on_stack = set()

    def rewrite(self, function):
        self.on_stack = set()
        for label, block in function.blocks.items():
            function.blocks[label] = [new for line in block for new in self.instruction(line)]
        next(iter(function.blocks.values())).insert(0, "call void @sim_enter()")

    def instruction(self, line):
        if stack := STACK_ADDRESS.match(line):
            base = stack[2] or stack[3]
            if not base or base in self.on_stack:
                self.on_stack.add(stack[1])
        match = INSTRUCTION.match(line)
        operation = match and match[2]
        if operation in ("load", "store", "atomicrmw", "cmpxchg"):
            return self.access(line)
        if operation == "call":
            return self.call(line)
        if operation == "fence":
            return ["call void @sim_reconverge()"] if self.module.is_amd else []
        if operation == "ret":
            return ["call void @sim_leave()", line]
        if operation == "unreachable":
            return ["call void @sim_unreachable()", line]
        if operation in ("invoke", "va_arg", "callbr", "indirectbr"):
            raise Unsupported(f"the instruction {line}")
        return [line]

    def translate(self, hook, pointer, size, alignment):
        """The name of the real address, and the instruction that computes it."""
        name = f"%sim.{next(self.numbers)}"
        # The back end splits an access into pieces as wide as the stated alignment allows.
        needed = min(alignment, 1 << size.bit_length() >> 1 or 1, WIDEST_ACCESS)
        return name, f"{name} = call ptr @{hook}(ptr {pointer}, i64 {size}, i32 {needed})"

    def access(self, line):
        front, operation, qualifiers, operands, ordering, alignment = ACCESS.match(line).groups()
        operands = split(operands)
        at = 1 if operation in ("load", "store") else 0
        pointer = operands[at].removeprefix("ptr ")
        if pointer in self.on_stack:
            return [line]
        size = self.module.types.stored_bytes(take_type(operands[1 - at])[0])
        hook = "sim_atomic" if ordering or qualifiers else f"sim_{operation}"
        name, translation = self.translate(hook, pointer, size, int(alignment))
        operands[at] = f"ptr {name}"
        # The real bytes need not be aligned as the device address is.
        kept = alignment if ordering else 1
        return [translation, f"{front} {', '.join(operands)}{ordering}, align {kept}"]

    def by_value(self, argument, before):
        """The call itself copies such an argument, so it needs the real address."""
        argument = argument.replace("byref(", "byval(")
        if "byval(" not in argument:
            return argument
        type_name, rest = bracketed(argument[argument.index("byval(") + len("byval") :])
        pointer = LAST_OPERAND.match(re.sub(r" (align \d+|dereferenceable\(\d+\))", "", rest))[2]
        name, translation = self.translate(
            "sim_load", pointer, self.module.types.size(type_name), 1
        )
        before.append(translation)
        return argument.removesuffix(pointer) + name

    def target(self, callee, assembly, arguments):
        if assembly is not None:
            return calls.for_assembly(assembly, arguments)
        if callee[1:].startswith("llvm."):
            return calls.for_intrinsic(callee[1:], arguments, self.module.is_amd)
        return calls.for_undefined(callee[1:], self.module.is_amd), arguments

    def call(self, line):
        match = CALL.match(line)
        if not match:
            raise Unsupported(f"the call {line}")
        front, callee, assembly, rest = match.groups()
        before = []
        arguments = [self.by_value(argument, before) for argument in split(bracketed(rest)[0])]
        if callee and callee[1:] in self.module.weak_references:
            callee = "null"
        if callee and callee[0] != "@":
            before.append(f"call void @sim_check_callee(ptr {callee})")
        elif not callee or callee[1:] not in self.defined:
            function, arguments = self.target(callee, assembly, arguments)
            if not function:
                return []
            callee = "@" + function
            if function.startswith("sim_"):
                arguments = [
                    re.sub(r"^(i1|i8|i16) (?!zeroext)", r"\1 zeroext ", a) for a in arguments
                ]
        return [*before, f"{front}{callee}({', '.join(arguments)})"]
