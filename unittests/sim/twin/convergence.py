"""Numbers the places where the lanes of a warp can meet.

The engine lets the lanes at the lowest number go first. Blocks are numbered in topological order
with each loop kept together, and going round a loop counts as a place after its body, so lanes that
took different paths meet again where a structured control-flow graph joins them."""

import collections
import itertools
import re

from .ir import NAME

MEETING_POINTS = {
    False: re.compile(r"@sim_nvvm_activemask$"),
    True: re.compile(
        r"@sim_(atomic|reconverge|amdgcn_(s_barrier|s_sleep|ballot|ds_bpermute|read\w+|endpgm))$"
    ),
}
CALLEE = re.compile(rf"(?:%{NAME} = )?call .*?([@%]{NAME})\(")
SUCCESSOR = re.compile(rf"label %({NAME})")


def callee_of(line):
    match = CALLEE.match(line)
    return match and match[1]


def meeting_callees(module):
    """What a call must name to lead, perhaps, to a meeting point. Any indirect call may."""
    callers = collections.defaultdict(set)
    for function in module.functions:
        for line in itertools.chain(*function.blocks.values()):
            if callee := callee_of(line):
                callers["%" if callee[0] == "%" else callee].add("@" + function.name)
    for alias, target in module.aliases.items():
        callers[target].add("@" + alias)
    pending = list(filter(MEETING_POINTS[module.is_amd].match, callers))
    pending += ["%"] if pending else []
    found = set(pending)
    while pending:
        new = callers[pending.pop()] - found
        found |= new
        pending += new
    return found


def postorder(roots, edges, within):
    order, seen = [], set()
    stack = [(None, iter(roots))]
    while stack:
        node, rest = stack[-1]
        child = next((child for child in rest if child in within and child not in seen), None)
        if child is None:
            stack.pop()
            order.append(node)
        else:
            seen.add(child)
            stack.append((child, iter(edges[child])))
    return order[:-1]


class Numbering:
    def __init__(self, function, callees, positions, lockstep):
        self.blocks = function.blocks
        self.callees, self.positions, self.lockstep = callees, positions, lockstep
        self.successors = {
            label: SUCCESSOR.findall("\n".join(block)) for label, block in self.blocks.items()
        }
        self.predecessors = collections.defaultdict(list)
        for label, successors in self.successors.items():
            for successor in successors:
                self.predecessors[successor].append(label)

    def region(self, roots, labels):
        """Numbers the strongly connected parts in topological order. Says if any lanes meet."""
        order = postorder(roots, self.successors, labels)[::-1]
        left, meets = set(order), False
        for head in order:
            if head in left:
                part = set(postorder([head], self.predecessors, left))
                left -= part
                is_loop = len(part) > 1 or head in self.successors[head]
                meets |= self.loop(head, part) if is_loop else self.block(head)
        return meets

    def block(self, label):
        lines = []
        for line in self.blocks[label]:
            callee = callee_of(line)
            if callee and ("%" if callee[0] == "%" else callee) in self.callees:
                lines.append(f"call void @sim_position(i32 {next(self.positions)})")
            lines.append(line)
        meets = len(lines) > len(self.blocks[label])
        self.blocks[label] = lines
        return meets

    def loop(self, head, labels):
        entering = next(self.positions)
        body = labels - {head}
        meets = self.block(head) | self.region([*self.successors[head], *sorted(body)], body)
        if meets and self.lockstep:
            repeating = next(self.positions)
            sources = ", ".join(
                f"[ {repeating if source in labels else entering}, %{source} ]"
                for source in self.predecessors[head]
            )
            block = self.blocks[head]
            phis = sum(bool(re.match(rf"%{NAME} = phi ", line)) for line in block)
            block[phis:phis] = [
                f"%sim.at{entering} = phi i32 {sources}",
                f"call void @sim_position(i32 %sim.at{entering})",
                "call void @sim_reconverge()",
            ]
        return meets


def number(module):
    callees = meeting_callees(module)
    positions = itertools.count(1)
    for function in module.functions:
        if "@" + function.name in callees:
            numbering = Numbering(function, callees, positions, lockstep=module.is_amd)
            numbering.region(list(function.blocks)[:1], function.blocks.keys())
