import pytest

from lib.catalog import mirror
from recall.search import index
from recall.search.engine import Filters, search
from tests.support.sessions import Session


@pytest.mark.parametrize("backwards", [False, True])
def test_a_sessions_knowledge_leaves_the_index_in_whatever_order_its_files_go(machine, model, backwards):
    machine.use_model(model)
    model.answer = {"knowledge": [{"kind": "fact", "text": "Quinces keep all winter"}]}
    Session(machine).turn("note it").record()
    with machine.memory() as memory:
        assert search(memory, "quinces", Filters(scope=("knowledge",)))
        paths = sorted(path for (path,) in memory.db.execute("SELECT path FROM files WHERE path GLOB 'raw/*'"))
        for path in reversed(paths) if backwards else paths:
            mirror.drop(memory.db, path)
        index.INDEX.update(memory)
        index.INDEX.scrub(memory)
        assert not memory.db.execute("SELECT 1 FROM search_documents WHERE kind = 'knowledge'").fetchone()
