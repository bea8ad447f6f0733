"""Write suites/official.yaml anew, after a change to the errata or to stimulus.yaml.

python fingerprints.py SHARED
"""

import sys
import textwrap
from pathlib import Path

from pytest_rtlbench.config.catalog import load_config, read_yaml
from pytest_rtlbench.suites import official, open_suite
from pytest_rtlbench.suites.known_faults import ERRATA

LISTING = Path(official.__file__).with_name("official.yaml")
HEADING = (
    "# The fingerprints of the official problems that have errata or stimulus settings.\n"
    "# measurements/fingerprints.py writes this file.\n"
)


def listing(shared):
    stimulus = read_yaml(LISTING.with_name("stimulus.yaml"))
    parts = [HEADING]
    for name in sorted({suite for erratum in ERRATA for suite in erratum.suites}):
        suite = open_suite(name, load_config(None, shared), shared / "data")
        assert suite.official, name
        wanted = {erratum.problem for erratum in ERRATA if name in erratum.suites}
        wanted |= set(stimulus.get(name.partition("_")[0], ()))
        found = [official.fingerprint(p) for p in suite.read() if official.plain_name(p) in wanted]
        lines = textwrap.fill(" ".join(found), 100, initial_indent="  ", subsequent_indent="  ")
        parts.append(f"{name}: >\n{lines}\n")
    return "".join(parts)


if __name__ == "__main__":
    LISTING.write_text(listing(Path(sys.argv[1])))
