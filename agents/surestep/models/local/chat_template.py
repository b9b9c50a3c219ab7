"""Turning a model's own Jinja chat template into one for Ollama, which reads only Go's.

A made-up conversation is put through it, and what comes between the messages is kept. A last
assistant message is left open, so that a reply can be started for the model.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from jinja2.sandbox import ImmutableSandboxedEnvironment

_SAID = {"system": "@S@", "user": "@U@", "assistant": "@A@"}
_TODAY = "@D@"
# It only marks what was trained on, and is no part of Jinja itself.
_TRAINING_MARK = re.compile(r"\{%(-?)\s*(end)?generation\s*(-?)%\}")


def _own_template(paths: Sequence[Path]) -> tuple[str, str]:
    """The template, and the token that ends a reply."""
    if paths[0].suffix.lower() == ".gguf":
        from gguf import GGUFReader

        fields = GGUFReader(paths[0]).fields
        end = fields["tokenizer.ggml.eos_token_id"].contents()
        template = fields["tokenizer.chat_template"].contents()
        return template, fields["tokenizer.ggml.tokens"].contents(end)
    files = {path.name: path for path in paths}
    config = json.loads(files["tokenizer_config.json"].read_bytes())
    apart = files.get("chat_template.jinja")
    template = apart.read_text(encoding="utf-8") if apart else config["chat_template"]
    if isinstance(template, list):
        template = next(entry["template"] for entry in template if entry["name"] == "default")
    token = config.get("eos_token") or ""
    return template, token["content"] if isinstance(token, dict) else token


def _refuse(message: str) -> NoReturn:
    raise ValueError(message)


def _between(template: str, end: str, roles: Sequence[str]) -> list[str]:
    """What the template puts before, between and after messages of these roles."""
    jinja = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    plain = _TRAINING_MARK.sub(lambda m: f"{{%{m[1]} {m[2] or ''}with {m[3]}%}}", template)
    # Ollama adds the first token itself.
    known: dict[str, Any] = {"bos_token": "", "eos_token": end, "enable_thinking": False}
    known |= {"raise_exception": _refuse, "strftime_now": lambda _: _TODAY}
    messages = [{"role": role, "content": _SAID[role]} for role in roles]
    text = jinja.from_string(plain).render(messages=messages, add_generation_prompt=True, **known)
    parts = re.split("(@[SUA]@)", text)
    if parts[1::2] != [_SAID[role] for role in roles]:
        raise ValueError("it drops or moves a message")
    return [_literal(part) for part in parts[::2]]


def _literal(text: str) -> str:
    pieces = (f"{{{{ {json.dumps(piece, ensure_ascii=False)} }}}}" for piece in text.split(_TODAY))
    return "{{ currentDate }}".join(pieces)


def translate(template: str, end: str) -> str:
    talk = ("user", "assistant", "user")
    try:
        start, after_system, *rest = _between(template, end, ("system", *talk))
    except Exception:  # A model with no system role reads it at the start of the first message.
        (start, *rest), after_system = _between(template, end, talk), _literal("\n\n")
    to_past_reply, to_user, to_reply = rest
    return (
        f"{start}{{{{ .System }}}}{after_system}"
        "{{ range $i, $_ := .Messages }}{{ $last := eq (len (slice $.Messages $i)) 1 }}"
        '{{ if eq .Role "assistant" }}'
        f"{{{{ if $last }}}}{to_reply}{{{{ .Content }}}}"
        f"{{{{ else }}}}{to_past_reply}{{{{ .Content }}}}{to_user}{{{{ end }}}}"
        '{{ else if ne .Role "system" }}'
        f"{{{{ .Content }}}}{{{{ if $last }}}}{to_reply}{{{{ end }}}}"
        "{{ end }}{{ end }}"
    )


def for_ollama(paths: Sequence[Path]) -> str | None:
    """None if the model has no template that can be used. Ollama may then know its format."""
    with suppress(Exception):  # A template is a program, and can fail in any way.
        return translate(*_own_template(paths))
    return None
