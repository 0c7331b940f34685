"""From bytes, frames and dicts to typed columns.

bodies, files, frames, buffer      the four ways in
json_*, csv_*, binary, metadata    each format to `fields`: flat, named and untyped
cells, texts, values, timestamps       the typing rules, which give `typed`; `dates` has the spellings besides ISO
roles, outcomes, assembly          the settings applied: a batch, and the rows left out
"""

from streamtar.reading.assembly import Tally
from streamtar.reading.bodies import read_body, read_small_bodies
from streamtar.reading.buffer import RecordBuffer
from streamtar.reading.files import moot_settings, read_file
from streamtar.reading.frames import read_frame
from streamtar.reading.limits import Limits, TooLargeError, UnsupportedTypeError
from streamtar.reading.result import Problem, Reading

__all__ = [
    "Limits",
    "Problem",
    "Reading",
    "RecordBuffer",
    "Tally",
    "TooLargeError",
    "UnsupportedTypeError",
    "moot_settings",
    "read_body",
    "read_file",
    "read_frame",
    "read_small_bodies",
]
