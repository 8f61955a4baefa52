"""axe-core, run on a tab of `tests.browser.harness`."""

from pathlib import Path

from tests.support.needs import missing

AXE = Path(__file__).parents[1] / "node_modules" / "axe-core" / "axe.min.js"
FINDINGS = """const { violations } = await axe.run(args[0], { resultTypes: ["violations"] });
    return violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .flatMap(({ id, nodes }) => nodes.map((node) => `${id} at ${node.target}: ${node.failureSummary}`));"""


def serious_findings(tab, within="html"):
    """What axe-core rates serious or critical in the page as it now stands, one line for each element."""
    if not AXE.exists():
        missing("axe-core is not installed: run `make node-modules`")
    tab.show()
    tab.run(AXE.read_text(encoding="utf-8"))
    return tab.run(FINDINGS, within)
