"""A Ray cluster that keeps to this machine."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

# Ray reads these on import, so it must come after this module. It then binds to loopback.
os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")


@contextmanager
def local_ray(**options: int) -> Iterator[None]:
    import ray

    with tempfile.TemporaryDirectory() as home:
        # Without this file, Ray asks the clouds' metadata services where it runs, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        with mock.patch.dict(os.environ, HOME=home):
            ray.init("local", num_gpus=0, include_dashboard=False, **options)
            try:
                yield
            finally:
                ray.shutdown()
