"""Every fault by the name that a scenario gives it. A new module's FAULTS are added here."""

from node.sim.faults import cheats, cues, links, machines, outsiders, people, stewards
from node.sim.faults.kind import FaultKind

FAULTS: dict[str, FaultKind] = {
    **links.FAULTS,
    **machines.FAULTS,
    **people.FAULTS,
    **stewards.FAULTS,
    **cues.FAULTS,
    **cheats.FAULTS,
    **outsiders.FAULTS,
}
