#!/usr/bin/env python3
"""Fails if a kernel that waits for the one before it can reach global memory before that wait.

It reads the machine code, because it is the assembler that moves loads. So it needs cuobjdump, and no GPU.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass

SKIPPED = 77

# This is what griddepcontrol.wait, and so cudaGridDependencySynchronize(), becomes.
WAIT = "ACQBULK"
GLOBAL_ACCESSES = {"LDG", "LDGSTS", "STG", "ATOMG", "RED", "REDG", "LD", "ST", "ATOM", "UBLKCP", "UTMALDG", "UTMASTG"}
# A volatile load gets this mark. The control kernel makes two before its wait, of flags that it may as well see late.
VOLATILE_LOAD = re.compile(r"LDG?\..*STRONG\.SYS")

KERNEL = re.compile(r"Function : (\S+)")
INSTRUCTION = re.compile(r"/\*([0-9a-f]+)\*/\s+(@\S+\s+)?([A-Z0-9_.]+)([^;]*);")


@dataclass(frozen=True)
class Instruction:
    address: int
    is_predicated: bool
    name: str
    operands: str

    @property
    def opcode(self) -> str:
        return self.name.partition(".")[0]


def kernels_in(path: str) -> Iterator[tuple[str, list[Instruction]]]:
    listing = subprocess.run(["cuobjdump", "--dump-sass", path], check=True, stdout=subprocess.PIPE, text=True).stdout
    parts = KERNEL.split(listing)
    for name, body in zip(parts[1::2], parts[2::2]):
        yield name, [Instruction(int(address, 16), bool(predicate), operation, operands.strip())
                     for address, predicate, operation, operands in INSTRUCTION.findall(body)]


def early_accesses(code: list[Instruction]) -> list[Instruction]:
    """Follows every path from the kernel's entry as far as a wait."""
    place_of = {instruction.address: place for place, instruction in enumerate(code)}
    reached: set[int] = set()
    pending = [0]
    while pending:
        place = pending.pop()
        if place in reached or place == len(code):
            continue
        reached.add(place)
        instruction = code[place]
        if instruction.opcode in ("BRX", "JMX"):
            # The listing does not say where an indirect branch goes.
            pending += range(len(code))
        target = re.search(r"0x[0-9a-f]+$", instruction.operands)
        if instruction.opcode in ("BRA", "CALL") and target and int(target[0], 16) in place_of:
            pending.append(place_of[int(target[0], 16)])
        # A branch with more than one operand has a condition among them.
        always_leaves = instruction.opcode in (WAIT, "EXIT", "RET") or (
            instruction.opcode == "BRA" and "," not in instruction.operands)
        if instruction.is_predicated or not always_leaves:
            pending.append(place + 1)
    return [code[place] for place in sorted(reached)
            if code[place].opcode in GLOBAL_ACCESSES and not VOLATILE_LOAD.match(code[place].name)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="object files, libraries or programs")
    parser.add_argument("--broken", metavar="TEXT", help="kernels with this in their names must be found at fault")
    arguments = parser.parse_args()

    checked = 0
    failures = []
    try:
        for name, code in (kernel for path in arguments.files for kernel in kernels_in(path)):
            if all(instruction.opcode != WAIT for instruction in code):
                continue
            checked += 1
            early = early_accesses(code)
            if arguments.broken and arguments.broken in name:
                failures += [] if early else [f"{name} is broken on purpose, and the check missed that"]
            else:
                failures += [f"{name} has {one.name} at {one.address:#x} before its wait" for one in early]
    except FileNotFoundError:
        print("cuobjdump was not found. It comes with the CUDA toolkit.")
        return SKIPPED
    print(*failures, f"{checked} kernels wait for the one before them.", sep="\n")
    return 1 if failures else 0 if checked else SKIPPED


if __name__ == "__main__":
    sys.exit(main())
