from django.apps import AppConfig
from django.conf import settings


class InstructionsConfig(AppConfig):
    name = "instructions"

    def ready(self) -> None:
        """Fill the hooks. The order of these lines does not matter: what must happen in order is in one handler."""
        import instructions.pipeline.stages.run  # noqa: F401 (importing it registers the Celery task)
        from conductor.access import tokens
        from conductor.consent import deciding
        from conductor.consent.subjects import described
        from conductor.console.steps import step_names
        from conductor.runtime import heartbeat, processes, status, upkeep
        from instructions.conversations import binding, holds
        from instructions.conversations.finding import by_work
        from instructions.network import asking as host_questions
        from instructions.pipeline import advancing, cancelling, recovery, seen_files, slots, stored_output
        from instructions.pipeline.consent import asking, decisions, reconsidering, renewing
        from instructions.pipeline.consent.describing import describe_step, name_steps
        from instructions.pipeline.finding import conversations_matching
        from instructions.pipeline.status import section
        from instructions.policy.models import rule_checks
        from instructions.previews.opening import close_ended_previews, note_ports
        from instructions.purging import prune_messages
        from instructions.targets.mcp import connections
        from instructions.targets.rule_checks import find_flaws
        from instructions.tools.jobs.read_only import stop_jobs_of_read_only_chats
        from instructions.tools.jobs.running import end_unwanted_jobs
        from instructions.undo.cut_off import sweep_checkpoints
        from instructions.undo.forwarding import prune_requests
        from instructions.undo.pruning import prune_stores
        from instructions.workspaces.guarded import remove_abandoned_state
        from instructions.workspaces.models import mode_set, removing

        deciding.kinds[asking.KIND] = decisions.STEP_CONSENT
        deciding.kinds[host_questions.KIND] = host_questions.HOST_CONSENT
        deciding.reconsider.add(reconsidering.reconsider_steps)
        by_work.add(conversations_matching)
        rule_checks.add(find_flaws)
        described.add(describe_step)
        step_names.add(name_steps)
        holds.changed.add(advancing.advance_after_holds)
        binding.left_workspace.add(cancelling.leave_workspace)
        tokens.revoked.add(cancelling.cancel_revoked)
        removing.add(binding.unbind_all_of)
        mode_set.add(stop_jobs_of_read_only_chats)
        mode_set.add(cancelling.stop_commands_of_read_only_chats)
        processes.died.add(recovery.close_dead_processes)
        heartbeat.given_up.add(slots.stop_all)
        upkeep.sweep.add(recovery.sweep_steps)
        upkeep.sweep.add(renewing.renew_outdated)
        upkeep.sweep.add(sweep_checkpoints)
        upkeep.sweep.add(host_questions.withdraw_abandoned)
        upkeep.sweep.add(end_unwanted_jobs)
        upkeep.sweep.add(note_ports)
        upkeep.sweep.add(close_ended_previews)
        upkeep.sweep.add(connections.close_unwanted)
        if settings.DATABASE_URL:
            upkeep.sweep.add(recovery.sweep_released)
        if settings.CLUSTER:
            upkeep.sweep.add(recovery.sweep_offline_nodes)
        upkeep.prune.add(prune_messages)
        upkeep.prune.add(prune_requests)
        upkeep.prune.add(seen_files.prune)
        upkeep.prune.add(stored_output.make_room)
        upkeep.tidy.add(prune_stores)
        upkeep.tidy.add(remove_abandoned_state)
        upkeep.stopping.add(cancelling.shut_down)
        status.sections.add(section)
