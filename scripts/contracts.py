"""Two contracts for import-linter, which setup.cfg applies."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from grimp import ImportGraph
from importlinter import Contract, ContractCheck, output


class _ListsFaults(Contract):
    def faults(self, graph: ImportGraph) -> list[str]:
        raise NotImplementedError

    def check(self, graph: ImportGraph, verbose: bool, **_: object) -> ContractCheck:
        faults = self.faults(graph)
        return ContractCheck(kept=not faults, metadata={"faults": faults})

    def render_broken_contract(self, check: ContractCheck) -> None:
        for fault in check.metadata["faults"]:
            output.print_error(fault)


class NoCycles(_ListsFaults):
    """Among modules. The built-in contract would also forbid two folders to use each other's."""

    def faults(self, graph: ImportGraph) -> list[str]:
        try:
            TopologicalSorter(
                {m: graph.find_modules_directly_imported_by(m) for m in graph.modules}
            ).prepare()
        except CycleError as cycle:
            return [" -> ".join(reversed(cycle.args[1]))]
        return []


class StatelessZomes(_ListsFaults):
    """No function sets a global, or an attribute of its own object, unless that is an exception."""

    def faults(self, graph: ImportGraph) -> list[str]:
        found = []
        for path in Path("zomes").rglob("*.py"):
            for top in ast.parse(path.read_text("utf-8")).body:
                if not (isinstance(top, ast.ClassDef) and "Exception" in map(ast.unparse, top.bases)):
                    found += [f"{path}:{line}" for line in _lines_that_keep_state(top)]
        return found


def _lines_that_keep_state(tree: ast.AST) -> list[int]:
    return [
        node.lineno
        for node in ast.walk(tree)
        if isinstance(node, ast.Global)
        or (
            isinstance(node, ast.Attribute)
            and isinstance(node.ctx, ast.Store)
            and ast.unparse(node.value) == "self"
        )
    ]
