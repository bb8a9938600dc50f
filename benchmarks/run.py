"""Run the benchmarks and print their tables as Markdown.

python benchmarks/run.py [SECTION ...] [--peer-python PATH]
"""

import argparse
import importlib
import os

SECTIONS = (
    "spectra",
    "sweep",
    "duals",
    "commands",
    "growth",
    "laws",
    "limits",
    "domains",
    "shifted_powers",
    "objects",
    "initialization",
    "prediction",
    "learning",
    "operations",
    "derivatives",
    "gram",
)
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--peer-python", metavar="PATH", help="a Python that has neural-tangents")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section is named {', '.join(sorted(unknown))}")
    os.environ.update(ONE_THREAD)  # before NumPy loads
    for section in options.sections or SECTIONS:
        print(f"\n## {section}\n", flush=True)
        arguments = [options.peer_python] if section == "gram" else []
        for line in importlib.import_module(section).report(*arguments):
            print(line, flush=True)
