from django.apps import AppConfig
from django.db.models.signals import post_migrate


class ConductorConfig(AppConfig):
    name = "conductor"

    def ready(self) -> None:
        from conductor.access import groups, tokens
        from conductor.access.codes import prune_codes
        from conductor.consent import deciding
        from conductor.consent.models import Consent
        from conductor.journal.retention import prune_journal
        from conductor.runtime import status, upkeep

        post_migrate.connect(groups.after_migrating)
        upkeep.sweep.add(tokens.follow_revocations)
        upkeep.sweep.add(tokens.store_uses)
        upkeep.sweep.add(deciding.expire_overdue)
        upkeep.sweep.add(deciding.withdraw_untrue)
        for prune in (prune_journal, prune_codes, deciding.prune_consents):
            upkeep.prune.add(prune)
        status.sections.add(lambda: {"pending_consents": Consent.objects.filter(state=Consent.State.PENDING).count()})
