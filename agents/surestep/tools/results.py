"""What a tool returned, as the text and pictures that a model is shown."""

from typing import Any

from llama_index.core.base.response.schema import Response
from llama_index.core.llms import ImageBlock, TextBlock
from llama_index.core.schema import NodeWithScore
from llama_index.core.tools import ToolOutput

from surestep.text.formatting import as_text, clip
from surestep.text.secrets import hide_keys
from surestep.types import Passage, Working
from surestep_tools.common.passages import Found
from surestep_tools.common.results import TableResult

_MOST_PASSAGES = 20
_LONGEST_PASSAGE = 8000


def as_output(tool: str, result: Any, args: dict[str, Any] | None = None) -> ToolOutput:
    if isinstance(result, ToolOutput):
        return result
    items = result if isinstance(result, list | tuple) else [result]
    pictures = [item for item in items if isinstance(item, ImageBlock)]
    rest = [item for item in items if not isinstance(item, ImageBlock)]
    text = "\n".join(map(_text, rest)) if pictures else _text(result)
    blocks: list[Any] = [TextBlock(text=text), *pictures]
    return ToolOutput(tool, blocks=blocks, raw_input=args or {}, raw_output=result)


def pictures_in(output: ToolOutput) -> list[ImageBlock]:
    return [block for block in output.blocks if isinstance(block, ImageBlock)]


def passages_in(result: Any) -> tuple[Passage, ...]:
    """From a document search, a LlamaIndex retriever or a query engine."""
    if isinstance(result, Found):
        chunks = result.chunks
        return tuple(Passage(file=c.file, page=c.page, text=c.text, later=c.later) for c in chunks)
    nodes = result.source_nodes if isinstance(result, Response) else result
    if not (isinstance(nodes, list) and all(isinstance(n, NodeWithScore) for n in nodes)):
        return ()
    return tuple(map(_passage, nodes[:_MOST_PASSAGES]))


def working_in(result: Any) -> tuple[Working, ...]:
    is_a_query = isinstance(result, TableResult)
    return (Working(text=hide_keys(result.working), sql=result.sql),) if is_a_query else ()


def _passage(found: NodeWithScore) -> Passage:
    facts = found.node.metadata
    names = (facts.get(key) for key in ("file_name", "file_path", "source", "url", "title"))
    page = str(facts.get("page_label", facts.get("page", "")))
    return Passage(
        file=str(next(filter(None, names), found.node.ref_doc_id or found.node_id)),
        page=int(page) if page.isdecimal() else None,
        text=clip(found.get_content(), _LONGEST_PASSAGE),
    )


def _text(result: Any) -> str:
    """JSON where it can be, except for objects such as LlamaIndex's that have a better form."""
    items = result if isinstance(result, list) and result else [result]
    if all(isinstance(item, TextBlock) for item in items):
        return "\n".join(item.text for item in items)
    if all(hasattr(item, "get_content") for item in items):
        return "\n".join(item.get_content() for item in items)
    if type(result).__module__.startswith("llama_index"):
        return str(result)
    return "" if result is None else as_text(result)
