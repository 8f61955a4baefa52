"""Where rounds join the lower layers' hooks."""

from bridge.deliveries import outbox
from bridge.rounds import advancing, consulting, cycles, ending, erasing, permission, standing, threads
from conductor.consent import deciding
from conductor.runtime import status, upkeep
from instructions.conversations import binding
from instructions.pipeline import cancelling
from instructions.targets import registry


def wire() -> None:
    deciding.kinds[permission.KIND] = advancing.ROUND_CONSENT
    outbox.moved.add(advancing.follow_delivery)
    binding.unbound.add(threads.forget)
    ending.ended.add(cycles.follow_round)
    ending.ended.add(consulting.follow_round)
    registry.providers.add(consulting.chat_targets)
    cancelling.deferred_cancelled.add(consulting.cancel_rounds)
    upkeep.sweep.add(advancing.sweep_rounds)
    upkeep.sweep.add(consulting.sweep_consultations)
    upkeep.sweep.add(erasing.erase_collected)
    upkeep.prune.add(erasing.prune_rounds)
    erasing.spare_unfinished()
    status.sections.add(standing.section)
