"""The service's incidents, from a stream's events to somebody's pager.

ledgers      what is known of each stream, in memory and on disk
checker      shows each active stream to its detector, within a budget
receivers    Alertmanager and the webhook: what each is sent
courier      sends a receiver what it is owed, until it has taken it
"""

import asyncio

from streamtar_service.config import Config
from streamtar_service.incidents.checker import Checker
from streamtar_service.incidents.courier import Courier
from streamtar_service.incidents.ledgers import Ledgers
from streamtar_service.incidents.receivers import receivers_of
from streamtar_service.store.directory import Store


class Alerting:
    """Checks a store's streams, and delivers their incidents. Only the event loop changes it."""

    def __init__(self, config: Config, store: Store) -> None:
        self._public_url = config.public_url
        self.ledgers = Ledgers(store)
        self.couriers = [Courier(receiver, self.ledgers) for receiver in receivers_of(config)]
        receivers = [courier.receiver.name for courier in self.couriers]
        self.checker = Checker(store, self.ledgers, config.check_share, receivers)

    async def run(self, own_url: str) -> None:
        """Work until cancelled. Links lead to `own_url`, unless the settings give a public one."""
        page = (self._public_url or own_url).rstrip("/")
        await asyncio.gather(self.checker.run(), *(courier.run(page) for courier in self.couriers))
