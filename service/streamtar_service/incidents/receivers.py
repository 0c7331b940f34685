"""Alertmanager and the webhook: what each is sent about an incident. Only the settings name their addresses."""

import base64
import hmac
import re
from dataclasses import dataclass
from typing import Protocol

from streamtar.answers.sheet import printable
from streamtar.history.windows import write_time
from streamtar.incidents.problems import FollowedProblem
from streamtar_service.config import Config
from streamtar_service.contract import to_json

REFRESH_SECONDS = 60  # Alertmanager keeps alerts in memory only, and expects to hear of each again and again
FIRING_SECONDS = 900  # for which it keeps one firing without that, which outlasts a restart of this service
MAX_QUOTED = 300  # characters of one condition in a chat
# What a chat would obey even in a code span: its end, Slack's <!channel> and <url|label>, and an entity for those.
LOOKALIKES = {">=": "≥", "<=": "≤", "<": "\uff1c", ">": "\uff1e", "&": "\uff06", "`": "\u02cb"}
WORD_JOINER = "\u2060"  # invisible; it keeps a mention or an address from being recognised


@dataclass(frozen=True, slots=True)
class Notice:
    """An incident as it stands, on its way to a receiver. `page` is the dashboard's address."""

    stream: str
    problem: FollowedProblem
    page: str

    @property
    def link(self) -> str:
        """The stream's page."""
        return f"{self.page}/?stream={self.stream}"

    @property
    def sentence(self) -> str:
        """The incident's text, safe to show in a chat."""
        return self.problem.text(as_code)


class Receiver(Protocol):
    """Somewhere to post notices."""

    name: str  # in ledgers and metrics
    url: str
    refresh_seconds: float | None  # how often it must hear again of an open incident

    def request(self, notice: Notice, now: float) -> tuple[bytes, dict[str, str]]:
        """The JSON body and the headers to post."""


class Alertmanager:
    """Prometheus' Alertmanager, through its API v2."""

    name = "alertmanager"
    refresh_seconds: float | None = REFRESH_SECONDS

    def __init__(self, url: str) -> None:
        self.url = f"{url.rstrip('/')}/api/v2/alerts"

    def request(self, notice: Notice, now: float) -> tuple[bytes, dict[str, str]]:
        """One alert. Its labels are its identity, so the causes, which may be worded again, are annotations."""
        problem = notice.problem
        alert = {
            "labels": {"alertname": "StreamtarIncident", "stream": notice.stream, "incident": problem.id},
            "annotations": {"summary": notice.sentence, "link": notice.link},
            "startsAt": write_time(min(problem.start.time, now)),  # events' clocks may be ahead
            "endsAt": write_time(min(problem.end.time, now) if problem.end else now + FIRING_SECONDS),
            "generatorURL": notice.link,
        }
        return to_json([alert]), {}


class Webhook:
    """Any address that takes JSON. Requests are signed as the Standard Webhooks specification says."""

    name = "webhook"
    refresh_seconds: float | None = None

    def __init__(self, url: str, key: bytes) -> None:
        self.url, self._key = url, key

    def request(self, notice: Notice, now: float) -> tuple[bytes, dict[str, str]]:
        """A message whose id is the same in every attempt, so that the receiver can drop a repeat."""
        incident, stream = notice.problem.report(), notice.stream
        if incident.end:
            heading = f"Resolved on `{stream}`, {_minute(incident.start)} to {_minute(incident.end)} UTC"
        else:
            heading = f"Incident on `{stream}` since {_minute(incident.start)} UTC"
        text = f"{heading}: {notice.sentence}\n{notice.link}"
        kind = "incident.resolved" if incident.end else "incident.opened"
        body = to_json({"type": kind, "text": text, "stream": stream, "link": notice.link, "incident": incident})
        message, sent = f"{stream}-{incident.id}-{incident.state}", str(int(now))
        signature = base64.b64encode(hmac.digest(self._key, f"{message}.{sent}.".encode() + body, "sha256")).decode()
        return body, {"webhook-id": message, "webhook-timestamp": sent, "webhook-signature": f"v1,{signature}"}


def receivers_of(config: Config) -> list[Receiver]:
    """The receivers that the settings name."""
    receivers: list[Receiver] = []
    if config.alertmanager_url:
        receivers.append(Alertmanager(config.alertmanager_url.get_secret_value()))
    if config.webhook_url:
        receivers.append(Webhook(config.webhook_url.get_secret_value(), config.webhook_key))
    return receivers


def as_code(text: str) -> str:
    """Events' text as a code span, in which it can neither format, link nor mention anyone.

    >>> as_code("status >= 500")
    '`status ≥ 500`'
    """
    text = printable(text if len(text) <= MAX_QUOTED else f"{text[:MAX_QUOTED]}…")
    text = re.sub("|".join(LOOKALIKES), lambda found: LOOKALIKES[found[0]], text)
    return "`" + re.sub(r"@|:(?=//)|www(?=\.)", rf"\g<0>{WORD_JOINER}", text) + "`"


def _minute(time: str) -> str:
    return time[: len("2026-03-10T22:00")].replace("T", " ")
