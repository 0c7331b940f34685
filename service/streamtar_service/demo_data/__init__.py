"""What `streamtar demo` sends: real flights, whose source is in CREDIT.md, or the made-up requests of `traffic`."""

from pathlib import Path

FLIGHTS = Path(__file__).with_name("flights.csv.gz")
