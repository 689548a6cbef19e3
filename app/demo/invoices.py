"""Invoices of four suppliers, two of which use the same accounting package."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from random import Random

from PIL import Image

from app.demo.sheet import INK, LEFT, MUTED, RIGHT, TINT, WIDTH, Sheet

CUSTOMER = (
    "Larkhollow Instruments Ltd",
    "Accounts Payable",
    "14 Foundry Walk",
    "Eastmere EM4 2QT",
)


@dataclass(frozen=True)
class Supplier:
    name: str
    address: tuple[str, ...]
    colour: str
    prefix: str
    goods: dict[str, float]
    """Unit prices."""
    template: Callable[[Sheet, "Invoice"], None]


@dataclass(frozen=True)
class Invoice:
    supplier: Supplier
    number: str
    issued: date
    items: Sequence[tuple[str, int, float]]

    @property
    def facts(self) -> dict[str, str]:
        return {
            "Invoice number": self.number,
            "Invoice date": f"{self.issued:%d/%m/%Y}",
            "Payment due": f"{self.issued + timedelta(30):%d/%m/%Y}",
        }

    @property
    def sums(self) -> dict[str, str]:
        net = sum(quantity * price for _, quantity, price in self.items)
        tax = round(net / 5, 2)
        return {"Subtotal": f"{net:,.2f}", "VAT 20%": f"{tax:,.2f}", "Total": f"{net + tax:,.2f}"}


def some_day(random: Random) -> date:
    return date(2026, 1, 5) + timedelta(weeks=random.randrange(40), days=random.randrange(5))


def draw_invoice(
    supplier: Supplier, random: Random, *, number: str | None = None, overdue: bool = False
) -> Image.Image:
    goods = random.sample(sorted(supplier.goods), random.randint(3, 6))
    invoice = Invoice(
        supplier,
        number or f"{supplier.prefix}{random.randrange(1000, 10_000)}",
        some_day(random),
        [(name, random.randint(1, 12), supplier.goods[name]) for name in goods],
    )
    sheet = Sheet()
    supplier.template(sheet, invoice)
    if overdue:
        sheet.stamp(150, 1250, "OVERDUE")
    return sheet.image


def _items(sheet: Sheet, invoice: Invoice, y: int, heading_colour: str, *, ruled: bool) -> int:
    rows = [("Description", "Quantity", "Unit price", "Amount")]
    rows += [
        (name, str(n), f"{price:,.2f}", f"{n * price:,.2f}") for name, n, price in invoice.items
    ]
    for index, (name, *figures) in enumerate(rows):
        colour = INK if index else heading_colour
        sheet.text(LEFT + 16, y, name, colour=colour, bold=not index)
        for x, figure in zip((760, 940, RIGHT - 16), figures, strict=True):
            sheet.text(x, y, figure, colour=colour, bold=not index, align="right")
        if ruled and index:
            sheet.rule(y + 20)
        y += 56
    return y


def _pairs(sheet: Sheet, x0: int, x1: int, y: int, pairs: dict[str, str]) -> None:
    for index, (name, value) in enumerate(pairs.items()):
        bold = name == "Total"
        sheet.text(x0, y + 42 * index, name, colour=INK if bold else MUTED, bold=bold)
        sheet.text(x1, y + 42 * index, value, bold=bold, align="right")


def _with_banner(sheet: Sheet, invoice: Invoice) -> None:
    supplier = invoice.supplier
    sheet.box(0, 0, WIDTH, 230, supplier.colour)
    for x in (0, 22, 44):
        sheet.box(LEFT + x, 80 + x // 2, LEFT + x + 12, 160, "white")
    sheet.text(LEFT + 85, 140, supplier.name, 48, "white", bold=True)
    sheet.text(RIGHT, 140, "INVOICE", 40, "white", align="right")
    sheet.text(LEFT, 330, "Bill to", colour=supplier.colour, bold=True)
    sheet.lines(LEFT, 372, CUSTOMER)
    _pairs(sheet, 720, RIGHT, 330, invoice.facts)
    sheet.box(LEFT, 585, RIGHT, 640, supplier.colour)
    y = _items(sheet, invoice, 621, "white", ruled=True)
    _pairs(sheet, 790, RIGHT - 16, y + 20, invoice.sums)
    sheet.rule(1540, colour=supplier.colour)
    footer = ["Thank you for your order. Goods remain ours until paid for in full."]
    sheet.lines(WIDTH // 2, 1590, [*footer, ", ".join(supplier.address)], 21, MUTED, align="centre")


def _with_payment_slip(sheet: Sheet, invoice: Invoice) -> None:
    supplier = invoice.supplier
    sheet.draw.regular_polygon((RIGHT - 45, 135, 48), 6, fill=supplier.colour)
    sheet.text(RIGHT - 115, 152, supplier.name, 44, supplier.colour, bold=True, align="right")
    sheet.lines(RIGHT, 230, supplier.address, 21, MUTED, align="right")
    sheet.lines(LEFT, 270, CUSTOMER)
    sheet.text(LEFT, 500, "Your energy bill", 40, bold=True)
    sheet.box(LEFT, 535, RIGHT, 655, TINT)
    for index, (name, value) in enumerate(invoice.facts.items()):
        sheet.text(LEFT + 30 + 340 * index, 582, name, 21, MUTED)
        sheet.text(LEFT + 30 + 340 * index, 624, value, 28, bold=True)
    _items(sheet, invoice, 735, supplier.colour, ruled=False)
    sheet.rule(1120)
    _pairs(sheet, 790, RIGHT - 16, 1170, invoice.sums)
    for x in range(40, WIDTH - 40, 28):
        sheet.rule(1390, x, x + 14, INK)
    sheet.text(LEFT, 1460, "Payment slip", 30, bold=True)
    sheet.lines(LEFT, 1510, [f"Payable to {supplier.name}", f"Reference {invoice.number}"])
    sheet.box(820, 1440, RIGHT, 1530)
    sheet.text(RIGHT - 24, 1498, f"GBP {invoice.sums['Total']}", 34, align="right")
    bars = Random(invoice.number)
    for x in range(LEFT, 700, 11):
        sheet.box(x, 1590, x + bars.choice((1, 3, 7)), 1660, INK)


def _from_a_package(sheet: Sheet, invoice: Invoice) -> None:
    supplier = invoice.supplier
    sheet.text(LEFT, 150, supplier.name, 36, supplier.colour, bold=True)
    sheet.lines(LEFT, 195, supplier.address, 21, MUTED)
    sheet.text(RIGHT, 160, "Tax Invoice", 54, align="right")
    sheet.box(LEFT, 330, 590, 530)
    sheet.lines(LEFT + 20, 385, CUSTOMER)
    sheet.box(650, 330, RIGHT, 530)
    _pairs(sheet, 670, RIGHT - 20, 395, invoice.facts)
    sheet.box(LEFT, 590, RIGHT, 645, TINT)
    sheet.box(LEFT, 590, RIGHT, 1200)
    for x in (630, 780, 960):
        sheet.draw.line((x, 590, x, 1200), INK, 2)
    _items(sheet, invoice, 626, INK, ruled=False)
    sheet.box(780, 1200, RIGHT, 1360)
    _pairs(sheet, 800, RIGHT - 16, 1248, invoice.sums)
    terms = [f"Please pay {supplier.name} within 30 days,", "quoting the invoice number."]
    sheet.lines(LEFT, 1470, terms)


SUPPLIERS = {
    "quillmere": Supplier(
        "Quillmere Paper",
        ("3 Millrace Yard", "Quillmere QM1 7AB", "orders@quillmere.example"),
        "#1f4e79",
        "INV-2026/",
        {
            "Copier paper A4, box of 5 reams": 21.50,
            "Window envelopes DL, 500": 14.20,
            "Toner cartridge, black": 62.00,
            "Lever arch files, 10": 18.90,
            "Archive boxes, 20": 27.40,
            "Address labels, 100 sheets": 9.80,
            "Whiteboard markers, 12": 7.60,
        },
        _with_banner,
    ),
    "tollwick": Supplier(
        "Tollwick Energy",
        ("Turbine House, Weir Road", "Tollwick TW9 0EN", "billing@tollwick.example"),
        "#1e7a4c",
        "TE-55",
        {
            "Electricity, day rate, 100 kWh": 27.30,
            "Electricity, night rate, 100 kWh": 15.10,
            "Gas, 100 kWh": 6.90,
            "Standing charge, week": 4.34,
            "Meter rental, month": 11.00,
            "Capacity charge, 10 kVA": 13.75,
        },
        _with_payment_slip,
    ),
    "marlbeck": Supplier(
        "Marlbeck Plumbing",
        ("Unit 8, Cistern Lane", "Marlbeck MB2 5PL", "office@marlbeck.example"),
        "#22324a",
        "MP-",
        {
            "Boiler service": 95.00,
            "Copper pipe 15 mm, metre": 6.40,
            "Thermostatic radiator valve": 23.50,
            "Drain clearance": 120.00,
            "Mixer tap, chrome": 58.00,
            "Plumber's labour, hour": 48.00,
        },
        _from_a_package,
    ),
    "fennimoor": Supplier(
        "Fennimoor Catering",
        ("The Old Bakehouse", "Fennimoor FN6 3CA", "kitchen@fennimoor.example"),
        "#4a2a22",
        "FC-",
        {
            "Sandwich platter": 32.00,
            "Seasonal fruit basket": 19.50,
            "Coffee and tea, flask": 8.50,
            "Hot buffet, ten guests": 145.00,
            "Pastries, dozen": 16.80,
            "Waiting staff, hour": 21.00,
        },
        _from_a_package,
    ),
}
