"""Prints a linker script that puts functions in the order in which admissions call them.

The arguments are callgrind's profiles. The functions of the first come first.
"""

import sys
from collections import Counter, defaultdict

# A call counts if it is made in at least this share of a profile's admissions.
SHARE = 0.3


def read_calls(path):
    """Returns our functions, and how often each function calls another from each address."""
    ours = set()
    calls = defaultdict(Counter)
    library = caller = callee = count = None
    with open(path, errors="replace") as profile:
        for line in profile:
            field, _, value = line.rstrip().partition("=")
            if field == "ob":
                library = value
            elif field == "fn":
                caller = value.split("'")[0]
                if library.endswith("gatecheck.so"):
                    ours.add(caller)
            elif field == "cfn":
                callee = value.split("'")[0]
            elif field == "calls":
                count = int(value.split()[0])
            elif count is not None:
                calls[caller][int(line.split()[0], 16), callee] += count
                count = None
    return ours, calls


def in_order(path):
    """Lists the functions that a profile's admissions call, each before those that it calls."""
    ours, calls = read_calls(path)
    admissions = sum(
        n for sites in calls.values() for (_, f), n in sites.items() if f == "gck_pipeline_run"
    )
    seen = {}
    stack = ["SPI_commit", "SPI_execute_plan_with_paramlist"] if admissions else []
    while stack:
        function = stack.pop()
        if function not in seen:
            seen[function] = function in ours
            sites = sorted(calls[function].items(), reverse=True)
            stack += [callee for (_, callee), n in sites if n >= SHARE * admissions]
    return [function.split(".")[0] for function, is_ours in seen.items() if is_ours]


print(
    '/* The functions that admissions call most, in the order of their calls.  Written by "make order". */'
)
print("SECTIONS {\n.text.hot : {")
for name in dict.fromkeys(name for path in sys.argv[1:] for name in in_order(path)):
    print(f"*(.text.{name} .text.{name}.*)")
print("}\n} INSERT BEFORE .text;")
