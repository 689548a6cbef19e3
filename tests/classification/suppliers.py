"""Draw a supplier's invoices, and its other documents on the same template, in many languages."""

import random
from dataclasses import dataclass

from tests.classification.paperwork import GOODS, PLACES, PROSE, TRADES, Pen, some_words

KINDS = ("invoice", "quotation", "credit note", "reminder", "order", "delivery note", "pro forma")
# The title of each of the KINDS; and the words for number, date, item, quantity, amount and total.
LANGUAGES = {
    "en": (
        "Invoice|Quotation|Credit note|Invoice reminder|Order confirmation|Delivery note"
        "|Proforma invoice",
        "No.|Date|Description|Quantity|Amount|Total",
    ),
    "de": (
        "Rechnung|Angebot|Rechnungskorrektur|Mahnung|Bestellung|Lieferschein|Proforma-Rechnung",
        "Nr.|Datum|Bezeichnung|Menge|Betrag|Gesamt",
    ),
    "fr": (
        "Facture|Devis|Facture d'avoir|Relance|Bon de commande|Bon de livraison|Facture pro forma",
        "N°|Date|Désignation|Quantité|Montant|Total",
    ),
    "es": (
        "Factura|Presupuesto|Factura rectificativa|Recordatorio|Pedido|Albarán|Factura proforma",
        "Núm.|Fecha|Concepto|Cantidad|Importe|Total",
    ),
    "ja": (
        "請求書|見積書|返金通知書|督促状|注文書|納品書|仮請求書",
        "番号|発行日|品名|数量|金額|合計",
    ),
    "zh": (
        "发票|报价单|红字发票|催款单|订单|送货单|形式发票",
        "编号|日期|品名|数量|金额|合计",
    ),
    "et": (
        "Arve|Pakkumine|Kreeditarve|Meeldetuletus|Tellimus|Saateleht|Ettemaksuarve",
        "nr|Kuupäev|Kirjeldus|Kogus|Summa|Kokku",
    ),
    "sw": (
        "Ankara|Makadirio|Hati ya mkopo|Kikumbusho|Agizo|Hati ya kupokea|Ankara kifani",
        "Na.|Tarehe|Maelezo|Idadi|Kiasi|Jumla",
    ),
}
UNLISTED = ("et", "sw")
"""The classifier has no list of titles in these, so only the examples can tell it."""
STYLES = ("large", "corner", "numbered", "small", "terms")
"""Where the title stands: large under the letterhead; beside it; in one line with the number; in
the size of the body text; or large above so many terms of sale that the page is like a form.
The style "untitled" leaves the title to the caller."""
_CJK_NAMES = "山川田林森石井松竹梅東西南北光和"


@dataclass(frozen=True)
class Supplier:
    language: str
    style: str
    number: int = 0
    template: int | None = None
    """Suppliers with the same one differ only in their own details. By default each has its own."""

    def document(self, kind, copy, *, stamp=None, font=None):
        """The page before it is scanned. `font` is a file name, which only a reader needs."""
        template = self.number if self.template is None else self.template
        design = random.Random(f"{self.language} {self.style} {template}")
        chance = random.Random(f"{self} {kind} {copy}")
        titles, labels = (words.split("|") for words in LANGUAGES[self.language])
        title = titles[KINDS.index(kind)]
        title = title.upper() if design.random() < 0.6 else title
        number = f"{labels[0]} {chance.randint(1000, 99999)}"
        pen = Pen(font)
        self._letterhead(pen, design)
        for index, line in enumerate(["Northern Mailroom", "1 Station Square", "Eastmere"]):
            pen.write(60, 200 + 26 * index, line)
        # Many templates repeat the title in a label, and a reminder names the invoice.
        if self.style != "numbered":
            repeated = titles[0] if kind == "reminder" else titles[KINDS.index(kind)]
            pen.write(600, 200, f"{repeated} {number}" if design.random() < 0.5 else number)
        pen.write(600, 226, f"{labels[1]} {chance.randint(1, 28)}.{chance.randint(1, 12)}.2026")
        if self.style == "corner":
            pen.write(600, 60, title, design.randint(24, 28))
        elif self.style == "numbered":
            pen.write(60, 330, f"{title} {number}", design.randint(22, 28))
        elif self.style == "small":
            pen.write(design.choice([60, 420]), 330, title)
        elif self.style != "untitled":
            pen.write(design.choice([60, 300]), 315, title, design.randint(32, 44))
        self._items(pen, labels[2:], design, chance)
        for index in range(20 if self.style == "terms" else 2):
            pen.write(60, 1320 - 22 * index, some_words(design, PROSE, 14), 15)
        if stamp:
            pen.write(640, 275, stamp, 40)
        return pen

    def _letterhead(self, pen, design):
        own = random.Random(f"supplier {self.language} {self.number}")
        name = f"{PLACES.split()[self.number % 26]} {some_words(own, TRADES, 1)}"
        if self.language in ("ja", "zh"):
            name = "".join(own.sample(_CJK_NAMES, 4)) + "商事"
        pen.write(60, 60, name, design.randint(24, 34))
        pen.write(60, 108, f"{own.randint(1, 240)} {some_words(own, PLACES, 1)} Road")
        if self.style != "terms":
            pen.write(60, 134, f"Tel 0{own.randint(10**9, 10**10)}")

    def _items(self, pen, labels, design, chance):
        top, step = design.randint(400, 450), design.randint(34, 44)
        columns = [60, design.randint(520, 620), design.randint(760, 820)]
        rows = [labels[:3]]
        for _ in range(chance.randint(2, 5)):
            figures = chance.randint(1, 40), round(chance.uniform(1, 900), 2)
            rows.append([some_words(chance, GOODS, 2), *map(str, figures)])
        for row, cells in enumerate(rows):
            for x, cell in zip(columns, cells, strict=True):
                pen.write(x, top + row * step + 8, cell)
        end = top + step * (len(rows) if design.random() < 0.5 else 7)
        for y in top, top + step, end:
            pen.draw.line((50, y, 950, y), fill=0, width=2)
        pen.write(columns[1], end + 14, labels[3], 20)
        pen.write(columns[2], end + 14, f"{chance.uniform(10, 9000):.2f}", 20)
