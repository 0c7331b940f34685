"""What the service makes of its process."""

import os
import subprocess
import sys

LISTING_THREADS = """
import signal, sys
from threadpoolctl import threadpool_info
from streamtar_service.config import Config
from streamtar_service.server import serve

def on_ready(_):
    print(*{pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} - {1})
    signal.raise_signal(signal.SIGTERM)

serve(Config.of(port=0, data_dir=sys.argv[1]), on_ready)
"""


def test_blas_has_no_threads_to_spin(tmp_path):
    command = [sys.executable, "-c", LISTING_THREADS, tmp_path]
    assert subprocess.check_output(command, env=os.environ | {"OPENBLAS_NUM_THREADS": "2"}) == b"\n"
