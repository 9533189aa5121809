"""The state file of a test that never ran, for a recorded machine."""

import json
from datetime import timedelta
from pathlib import Path

from .calibration import timestamp


def write_test(state_dir, **keys):
    """keys are those of /test."""
    now = timestamp(timedelta(minutes=1))
    test = {"verdict": "pass", "outcome": "complete", "started_at": now, "finished_at": now, "elapsed_seconds": 10}
    Path(state_dir).mkdir(parents=True, exist_ok=True)
    (Path(state_dir) / "test.json").write_text(
        json.dumps({"format": "hwfacts-test", "format_version": 1, "data": test | keys})
    )
