"""From bytes, frames and dicts to typed columns. In the order that data passes through:

bodies, files, frames, buffer    the four ways in; preview only lists a body's fields
containers/                      compression, zip archives and workbooks come off
formats                          which format is inside, and in which charset
json/, csv/, arrow/, logs        each format is parsed to a `fields.RawBatch`: flat, named and untyped
thinning                         of too many keys, the commonest stay
cells/                           what each value means
roles, outcomes, assembly        the settings are applied, giving a `result`: a batch, and the rows left out
"""

from streamtar.reading.bodies import read_body, read_small_bodies
from streamtar.reading.buffer import RecordBuffer
from streamtar.reading.files import moot_settings, read_file
from streamtar.reading.frames import read_frame
from streamtar.reading.limits import Limits, TooLargeError, UnsupportedTypeError
from streamtar.reading.result import Problem, Reading, Tally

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
