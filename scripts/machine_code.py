"""Usage: machine_code.py BINARY

Reads the machine code of the hot kernels in BINARY, for each architecture, and fails if one breaks
a rule. A rule that finds no kernel fails too, so that renaming one cannot switch its check off.
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Rule:
    fault: str
    instruction: str
    allowed: range  # How often the instruction may stand in a kernel.
    kernels: tuple[str, ...]  # Patterns for the start of a name without its namespaces.
    architecture: str = ""  # The only one that the rule is for.


NEVER = range(1)
AT_LEAST_ONCE = range(1, sys.maxsize)
# Its limits are the counts of the trial kernel, of fixed sizes, that was timed on an H100.
DEFAULT_SKIPGRAM = ("skipgram_pieces<128, true>",)

RULES = (
    Rule(
        "spills to local memory",
        r"\b(STL|LDL)\b",
        allowed=NEVER,
        kernels=(
            "aggregate_kernel",
            "attention_kernel",
            "attention_by_",
            "edge_dot_kernel",
            "fused_layer_kernel",
            "walk_kernel",
            "pair_loss_lock_free",
            "skipgram_lock_free",
        ),
    ),
    # Only for the instances that are given aligned rows.
    Rule(
        "has no 16-byte load from global memory",
        r"\b(LDG|LDGSTS)\.\S*\b128\b",
        allowed=AT_LEAST_ONCE,
        kernels=(
            r"aggregate_kernel<Columns<\w+, true>",
            r"attention_(kernel|by_target|by_source)<\S+, true>",
            r"edge_dot_kernel<Columns<\w+, true>",
            r"fused_layer_kernel<\w+, true",
            "pair_loss_lock_free<true",
            "skipgram_lock_free<true",
            r"skipgram_pieces<\d+, true",
        ),
    ),
    Rule(
        "has no tensor-core instruction",
        r"\bHG?MMA\b",
        allowed=AT_LEAST_ONCE,
        kernels=("fused_layer_kernel", "skipgram_pieces", "softmax_by_", "search_"),
    ),
    Rule("has too many loads", r"\b(LDG|LDGSTS|LD)\b", range(16 + 1), DEFAULT_SKIPGRAM, "sm_90"),
    Rule("has too many atomics", r"\b(RED|ATOM)G?\b", range(14 + 1), DEFAULT_SKIPGRAM, "sm_90"),
    Rule("has too many spills", r"\b(STL|LDL)\b", range(40 + 1), DEFAULT_SKIPGRAM, "sm_90"),
)


@dataclass(frozen=True)
class Kernel:
    name: str
    architecture: str
    code: str


def disassemble(binary: str) -> Iterator[Kernel]:
    # NVIDIA's wheels put cuobjdump, and the nvdisasm that it calls, beside the Python packages.
    tools = next(Path(sys.prefix).glob("lib/*/site-packages/nvidia/*/bin"))
    path = {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    listing = subprocess.check_output(
        [tools / "cuobjdump", "--dump-sass", binary], text=True, env=os.environ | path
    )
    functions = []
    for section in listing.split("code for ")[1:]:
        architecture = section.partition("\n")[0].strip()
        for function in section.split("Function : ")[1:]:
            symbol, _, code = function.partition("\n")
            functions.append((symbol, architecture, code))
    symbols = "".join(f"{symbol}\n" for symbol, _, _ in functions)
    names = subprocess.check_output(["c++filt", "--no-params"], input=symbols, text=True)
    for name, (_, architecture, code) in zip(names.splitlines(), functions, strict=True):
        yield Kernel(re.sub(r"(\w+|\(anonymous namespace\))::", "", name), architecture, code)


def faults(kernels: list[Kernel], rule: Rule) -> Iterator[str]:
    for pattern in rule.kernels:
        matched = [
            kernel
            for kernel in kernels
            if re.match(pattern, kernel.name) and kernel.architecture.startswith(rule.architecture)
        ]
        if not matched:
            yield f"no kernel matches {pattern}"
        for kernel in matched:
            if len(re.findall(rule.instruction, kernel.code)) not in rule.allowed:
                yield f"{kernel.name} {rule.fault} on {kernel.architecture}"


def main() -> int:
    kernels = list(disassemble(sys.argv[1]))
    found = sorted({fault for rule in RULES for fault in faults(kernels, rule)})
    print(*found, f"Machine code: {len(found)} faults in {len(kernels)} kernels.", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
