from django.apps import AppConfig


class InstructionsConfig(AppConfig):
    name = "instructions"

    def ready(self) -> None:
        from conductor.consent import deciding
        from conductor.runtime import processes, status, upkeep, worker
        from instructions.conversations import binding, holds
        from instructions.pipeline import answers, cancelling, occupancy, questions, recovery, undoing
        from instructions.pipeline.status import section
        from instructions.sandbox import commands
        from instructions.targets.registry import describe_targets
        from instructions.tools import describe
        from instructions.tools.jobs import running as jobs
        from instructions.tools.jobs.stopping import lose_jobs

        deciding.kinds[questions.KIND] = answers.STEP_CONSENT
        describe.targets.add(describe_targets)
        holds.changed.add(recovery.advance_after_holds)
        binding.left_workspace.add(cancelling.leave_workspace)
        processes.died.add(recovery.interrupt_steps)
        processes.died.add(lose_jobs)
        worker.given_up.add(occupancy.stop_all)
        upkeep.sweep.add(recovery.sweep_steps)
        upkeep.sweep.add(jobs.end_unwanted_jobs)
        upkeep.prune.add(recovery.prune_messages)
        upkeep.prune.add(undoing.prune_stores)
        upkeep.stopping.add(occupancy.close)
        upkeep.stopping.add(jobs.shutdown)
        upkeep.stopping.add(commands.shutdown)
        status.sections.add(section)
