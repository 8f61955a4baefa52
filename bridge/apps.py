from typing import Any

from django.apps import AppConfig


class BridgeConfig(AppConfig):
    name = "bridge"

    def ready(self) -> None:
        """Fill in the hooks through which lower layers call this app. Their order does not matter."""
        from bridge.adding.wires import wires
        from bridge.browsers import connections, editing, shipped, sites
        from bridge.checks.running import sweep_checks
        from bridge.consultations import results as consultations
        from bridge.consultations.role_target import role_targets
        from bridge.consultations.target import chat_targets, target_names
        from bridge.councils import advancing as councils
        from bridge.cycles import advancing as cycles
        from bridge.deliveries import fates, outbox
        from bridge.deliveries.undelivered import undelivered_section
        from bridge.grants.granting import describe_removal, grant_ended, revoke_all_of
        from bridge.grants.pruning import prune_grants
        from bridge.grants.status import grants_section
        from bridge.handover.history import last_successor
        from bridge.rounds import advancing as rounds
        from bridge.rounds import batches, consents, erasing, states
        from bridge.rounds.roles import assigning, availability, falling_over
        from bridge.rounds.status import rounds_section
        from bridge.tasks import advancing as pool
        from bridge.tasks import erasing as pool_erasing
        from bridge.tasks.status import pool_section
        from bridge.threads.binding import clear_unbound
        from bridge.toolcalls import calling, sessions
        from conductor.access import tokens
        from conductor.consent import deciding
        from conductor.journal import facts
        from conductor.privacy import debugging
        from conductor.runtime import status, upkeep
        from instructions.conversations import binding, holds
        from instructions.nodes import joining
        from instructions.pipeline import advancing, cancelling
        from instructions.pipeline.consent import cards
        from instructions.pipeline.news import recording, telling
        from instructions.targets import registry
        from instructions.workspaces.models import removal_consequences, removing

        deciding.kinds[consents.KIND] = rounds.ROUND_CONSENT
        deciding.kinds[consents.BATCH_KIND] = batches.BATCH_CONSENT
        cards.asking_chats.add(consents.chats_of)
        batches.decided.add(pool.follow_batch)
        falling_over.member_wanted.add(assigning.assign_after_commit)
        deciding.reconsider.add(rounds.reconsider_rounds)
        registry.providers.add(chat_targets)
        registry.providers.add(role_targets)
        joining.other_targets.add(target_names)
        advancing.settled.add(outbox.deliver_reply)
        cancelling.deferred_cancelled.add(consultations.cancel_rounds)
        tokens.revoked.add(rounds.kill_revoked)
        tokens.revoked.add(pool.kill_revoked)
        tokens.revoked.add(cycles.stop_revoked)
        binding.unbound.add(clear_unbound)
        removing.add(revoke_all_of)
        grant_ended.add(sessions.end_grant)
        removal_consequences.add(describe_removal)
        holds.changed.add(connections.wake_browser_of)
        outbox.moved.add(rounds.follow_delivery)
        outbox.moved.add(fates.follow_delivery)
        telling.fate_of_reply.add(fates.fate_of_reply)
        telling.fate_of_reply.add(calling.fate_of_result)
        recording.carried_on_by.add(last_successor)
        states.ended.add(cycles.follow_round)
        states.ended.add(consultations.follow_round)
        states.ended.add(councils.follow_round)
        councils.ended.add(consultations.follow_council)
        states.ended.add(availability.note_answer)
        states.ended.add(pool.follow_round)
        facts.vocabulary.update(
            platform=frozenset(sites.PLATFORMS),
            transport=shipped.transports().union(wires()),
            host=frozenset({"chat", "cli", "console", "mcp", "pi"}),
        )
        upkeep.sweep.add(connections.sweep_departed)
        upkeep.sweep.add(rounds.sweep_rounds)
        upkeep.sweep.add(councils.sweep_councils)
        upkeep.sweep.add(consultations.sweep_consultations)
        upkeep.sweep.add(erasing.erase_collected)
        upkeep.prune.add(erasing.prune_rounds)
        upkeep.sweep.add(pool.advance_pool)
        upkeep.sweep.add(pool_erasing.erase_collected)
        upkeep.prune.add(pool_erasing.prune_tasks)
        upkeep.sweep.add(sweep_checks)
        upkeep.prune.add(outbox.prune_deliveries)
        upkeep.prune.add(prune_grants)
        upkeep.prune.add(sessions.disconnect_idle)
        erasing.spare_unfinished()
        pool_erasing.spare_unfinished()
        outbox.spare_unsent()
        status.sections.add(grants_section)
        status.sections.add(pool_section)
        status.sections.add(rounds_section)
        status.sections.add(undelivered_section)

        @status.sections.add
        def browsers() -> dict[str, Any]:
            connected = list(connections.connected())
            warnings = [site.warning for site in sites.unreadable()] + [one.warning for one in connected]
            return {
                "browsers": [{"id": one.pk, "name": str(one)} for one in connected],
                "warnings": list(filter(None, [*warnings, *editing.warnings(), debugging.warning()])),
            }
