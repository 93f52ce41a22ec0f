"""Kill each job at many more moments than the tests do.

python -m tests.benchmarks.kills [MOMENTS]
"""

import os
import sys
import tempfile
from pathlib import Path

from tests.index.test_faults import kill_throughout

if __name__ == "__main__":
    os.environ["KERNELINDEX_STARTER"] = "0"
    moments = int(sys.argv[1]) if len(sys.argv) > 1 else 60
    for job in ("ingest", "sync", "import"):
        with tempfile.TemporaryDirectory() as scratch:
            kill_throughout(job, Path(scratch), moments)
        print(f"{job}: sound and completed after each of {moments} kills")
