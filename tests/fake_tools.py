"""Services, files and a model for the tool sets to work on."""

import json
import zipfile
from urllib.parse import parse_qs, urlsplit

import numpy as np

from fakes import Fail, Server


class Site(Server):
    """Answers each path from `routes`, and any other by describing the request."""

    def __init__(self):
        super().__init__()
        self.routes = {}

    def handle(self, http):
        url = urlsplit(http.path)
        seen = {"method": http.command, "path": url.path, "query": parse_qs(url.query)}
        reply = self.routes.get(url.path, seen | {"body": http.raw.decode()})
        reply = reply(http, seen["query"]) if callable(reply) else reply
        if isinstance(reply, Fail):
            http.send(reply.body, reply.status, reply.headers)
        elif reply is not None:
            http.send(reply)

    @property
    def headers(self):
        return {name.lower(): value for name, value in self.log[-1][2].items()}


def moved(location, status=302):
    return Fail(status, b"", {"Location": location})


def write_pdf(path, *pages):
    from pypdf import PdfWriter
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

    def names(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    font = names(
        Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica")
    )
    writer = PdfWriter()
    for text in pages:
        page, content = writer.add_blank_page(600, 800), DecodedStreamObject()
        content.set_data(f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = names(Font=names(F1=font))
        page.replace_contents(content)
    writer.write(path)


def write_docx(path, text):
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    body = f"<w:body><w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:body>"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("word/document.xml", f'<w:document xmlns:w="{space}">{body}</w:document>')


def write_model(folder, *meanings, noise=0):
    """A BERT of one layer, in which the words of each meaning share a direction."""
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    size, rng = 32, np.random.default_rng(0)
    words = ["[UNK]", *(word for meaning in meanings for word in meaning.split())]
    directions = [np.arange(size) / 1e4]
    for meaning in meanings:
        directions += [rng.normal(size=size)] * len(meaning.split())
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    weights = {"embeddings.word_embeddings.weight": np.array(directions)}
    for table in ("position", "token_type"):
        weights[f"embeddings.{table}_embeddings.weight"] = np.zeros((128, size))
    layer = "encoder.layer.0"
    for name in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
        weights |= {
            f"{name}.LayerNorm.weight": np.ones(size),
            f"{name}.LayerNorm.bias": np.zeros(size),
        }
    parts = [f"attention.self.{part}" for part in ("query", "key", "value")]
    for name in (*parts, "attention.output.dense", "intermediate.dense", "output.dense"):
        weights[f"{layer}.{name}.weight"] = np.zeros((size, size))
        weights[f"{layer}.{name}.bias"] = np.zeros(size)
    header, data = {}, b""
    for name, array in weights.items():
        raw = (array + noise * rng.normal(size=array.shape)).astype("<f4").tobytes()
        offsets = [len(data), len(data) + len(raw)]
        header[name], data = (
            {"dtype": "F32", "shape": array.shape, "data_offsets": offsets},
            data + raw,
        )
    folder.mkdir()
    text = json.dumps(header).encode().ljust(4096)
    (folder / "model.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + data)
    config = {"model_type": "bert", "num_attention_heads": 2, "num_hidden_layers": 1}
    (folder / "config.json").write_text(json.dumps(config))
    tokenizer.save(str(folder / "tokenizer.json"))
    return str(folder)
