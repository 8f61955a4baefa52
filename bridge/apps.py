from typing import Any

from django.apps import AppConfig


class BridgeConfig(AppConfig):
    name = "bridge"

    def ready(self) -> None:
        from bridge.browsers import connections, sites
        from bridge.deliveries import outbox, sampling
        from bridge.purging import holdings
        from bridge.rounds import wiring as rounds
        from conductor import debugging, purging
        from conductor.journal import facts
        from conductor.runtime import status, upkeep
        from instructions.conversations import binding, holds
        from instructions.pipeline import advancing

        rounds.wire()  # first, so that an unbound chat's rounds are killed before their deliveries are dropped
        advancing.settled.add(outbox.deliver_reply)
        binding.unbound.add(outbox.drop_all)
        holds.changed.add(connections.wake_browser_of)
        outbox.moved.add(sampling.sample_verdict)
        facts.vocabulary.update(
            platform=frozenset(sites.PLATFORMS),
            transport=frozenset(sites.TRANSPORTS),
            host=frozenset({"chat", "cli", "mcp", "pi"}),
        )
        purging.holdings.add(holdings)
        upkeep.sweep.add(connections.sweep_departed)
        upkeep.prune.add(outbox.prune_deliveries)
        outbox.spare_unsent()

        @status.sections.add
        def browsers() -> dict[str, Any]:
            return {
                "browsers": [{"id": one.pk, "name": str(one)} for one in connections.connected()],
                "warnings": [*(site.warning for site in sites.ailing()), *filter(None, [debugging.warning()])],
            }
