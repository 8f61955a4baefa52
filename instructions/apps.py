from django.apps import AppConfig
from django.conf import settings


class InstructionsConfig(AppConfig):
    name = "instructions"

    def ready(self) -> None:
        from conductor import purging
        from conductor.consent import deciding
        from conductor.runtime import heartbeat, processes, status, upkeep
        from instructions.conversations import binding, holds
        from instructions.nodes.finding import nodes_section
        from instructions.nodes.joining import note_last_beats
        from instructions.pipeline import answers, cancelling, occupancy, questions, recovery, undoing
        from instructions.pipeline.status import section
        from instructions.pipeline.stranding import sweep_stranded
        from instructions.policy.models import rule_checks
        from instructions.purging import holdings
        from instructions.targets.mcp import connections
        from instructions.targets.mcp.target import mcp_targets
        from instructions.targets.nodes import node_targets
        from instructions.targets.registry import describe_targets, providers
        from instructions.targets.tools import check_rule_can_match
        from instructions.tools import describe
        from instructions.tools.jobs import running as jobs
        from instructions.tools.jobs.stopping import lose_jobs
        from instructions.workspaces.guarded import remove_abandoned_state

        deciding.kinds[questions.KIND] = answers.STEP_CONSENT
        rule_checks.add(check_rule_can_match)
        describe.targets.add(describe_targets)
        providers.add(mcp_targets)
        holds.changed.add(recovery.advance_after_holds)
        binding.left_workspace.add(cancelling.leave_workspace)
        processes.died.add(recovery.interrupt_steps)
        processes.died.add(lose_jobs)
        heartbeat.given_up.add(occupancy.stop_all)
        upkeep.sweep.add(recovery.sweep_steps)
        if settings.DATABASE_URL:
            upkeep.sweep.add(recovery.sweep_released)
        if settings.CLUSTER:
            providers.add(node_targets)
            processes.died.add(note_last_beats)
            upkeep.sweep.add(sweep_stranded)
            status.sections.add(nodes_section)
        upkeep.sweep.add(jobs.end_unwanted_jobs)
        upkeep.sweep.add(connections.close_unwanted)
        upkeep.prune.add(recovery.prune_messages)
        upkeep.tidy.add(undoing.prune_stores)
        upkeep.tidy.add(remove_abandoned_state)
        upkeep.stopping.add(occupancy.close)
        upkeep.stopping.add(connections.close_all)
        upkeep.stopping.add(jobs.shutdown)
        status.sections.add(section)
        purging.holdings.add(holdings)
