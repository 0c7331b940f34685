"""Incidents: `explain`, asked again and again as a stream moves on, with one report for each problem.

track        where the kept events lie in time, and the windows that are cut from them
stretch      one window's events, with each goal as harm
restating    fields that only say the outcome again, and so are no causes
symptoms     a cause as a count of harmed events: whether it matters, when it began, and whether it is over
problems     the symptoms that belong together, and how they are reported
detector     the checks, and what is remembered between them
"""

from streamtar.core.incidents import Incident
from streamtar.incidents.detector import Detector

__all__ = ["Detector", "Incident"]
