"""The flights that `streamtar demo` sends. CREDIT.md says where they come from."""

from pathlib import Path

FLIGHTS = Path(__file__).with_name("flights.csv.gz")
