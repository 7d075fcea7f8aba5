"""The import graph has no cycle, counting imports inside functions and imports for type checking."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest

PACKAGES = [f"campaign_journal.{name}" for name in ("cli", "domain", "journals", "projections", "server")]


def test_import_graph_has_no_cycle():
    graph = grimp.build_graph(*PACKAGES, exclude_type_checking_imports=False, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(imports) > 100
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(" is imported by ".join(error.args[1]))
