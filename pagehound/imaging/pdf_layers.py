"""Which of a PDF's layers are hidden when it is opened (ISO 32000-1, 8.11)."""

import functools
from collections.abc import Callable

from pikepdf import Dictionary, Object, Pdf

from pagehound.imaging.pdf_usage import entry, members


class Layers:
    """They go by name, which is all that a layer and its copy in another file have in common."""

    def __init__(self, original: Callable[[], Pdf]) -> None:
        self._original = original

    def is_hidden(self, condition: Object) -> bool:
        """For a layer. A condition on several layers counts as hidden unless it plainly is not."""
        if entry(condition, "/Type") == "/OCMD":
            return (
                "/VE" in condition
                or condition.get("/P") in ("/AnyOff", "/AllOff")
                or any(map(self._is_off, members(condition.get("/OCGs"))))
            )
        return self._is_off(condition)

    def _is_off(self, layer: Object) -> bool:
        return entry(layer, "/Type") == "/OCG" and _name(layer) in self._hidden_names

    @functools.cached_property
    def _hidden_names(self) -> set[str]:
        """Those of which no layer is shown."""
        properties = self._original().Root.get("/OCProperties")
        states = entry(properties, "/D")
        layers, on, off = (
            [x for x in members(listed) if isinstance(x, Dictionary)]
            for listed in (entry(properties, "/OCGs"), entry(states, "/ON"), entry(states, "/OFF"))
        )
        usually_on = entry(states, "/BaseState") != "/OFF"
        shown = {x.objgen for x in (layers if usually_on else on)} - {x.objgen for x in off}
        return {_name(x) for x in layers} - {_name(x) for x in layers if x.objgen in shown}


def list_layers(pdf: Pdf, layers: list[Object], hidden: list[Object]) -> None:
    if layers:
        pdf.Root.OCProperties = Dictionary(OCGs=layers, D=Dictionary(OFF=hidden))


def _name(layer: Object) -> str:
    return str(layer.get("/Name"))
