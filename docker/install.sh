#!/bin/sh
# Installs streamtar under a prefix, with its kernels compiled: install.sh PREFIX
set -eu
prefix=$1
source=$(cd "$(dirname "$0")/.." && pwd)

python3 -m venv --without-pip "$prefix"
python3 -m pip --python "$prefix/bin/python" install --quiet --no-cache-dir --constraint "$source/constraints.txt" "$source"
find "$prefix/lib" -type d -name tests -prune -exec rm -r {} +  # numpy, scipy, numba and pyarrow ship theirs
cp "$source/docker/entrypoint.sh" "$source/docker/healthcheck.py" "$prefix"

cd "$prefix"
NUMBA_CACHE_DIR="$prefix/kernels" bin/python - <<'PYTHON'
import streamtar
from streamtar.reading import read_file
from streamtar_service.demo_data import FLIGHTS
from streamtar_service.otlp import reader

streamtar.warm_up()
list(read_file(FLIGHTS, streamtar.Settings.of(goals={"arr_delay": "min"})))  # the kernels that read text
reader.warm_up()
PYTHON
date +%s > kernels/build
chmod -R a+rX kernels
