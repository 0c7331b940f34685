#!/bin/sh
# numba uses only a cache that it can write to, so the image's compiled kernels are copied to the volume.
# Those of another image are dropped: numba would not notice that a kernel's callee has changed.
set -u
prefix=$(dirname "$0")
cache=$NUMBA_CACHE_DIR

# Where this fails, the command still runs, and says so itself if it needs the volume.
if ! cmp -s "$prefix/kernels/build" "$cache/build"; then
  { find "$cache" -name '*.nb[ic]' -delete; mkdir -p "$cache" && cp -R "$prefix/kernels/." "$cache"; } 2>/dev/null
fi
exec "$prefix/bin/streamtar" "$@"
