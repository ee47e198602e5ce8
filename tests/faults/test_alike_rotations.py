"""A log rotates three times while the exporter is down, perhaps all within the second of its last line.

On a fast machine this can fail, by the one loss that docs/logs.md says can go unreported.
"""

import pytest

from live.test_logs import (  # noqa: F401
    pool,
    test_a_log_that_rotates_several_times_a_second_is_counted_to_the_line,
)


@pytest.fixture
def downtime():
    return lambda: None
