"""Forms, letters, and a flyer that belongs to no class."""

from datetime import timedelta
from random import Random

from PIL import Image

from app.demo.invoices import CUSTOMER, some_day
from app.demo.sheet import INK, LEFT, MUTED, PEN, RIGHT, TINT, WIDTH, Sheet

_ROLES = ("Field engineer", "Sales manager", "Lab technician", "Buyer", "Quality inspector")
_DEPARTMENTS = ("Service", "Sales", "Calibration", "Purchasing", "Workshop")
_EXPENSES = ("Return train fare", "Hotel, one night", "Taxi to site", "Parking", "Trade fair pass")
_LETTERS = {
    "Renewal of your lease": (
        "The lease of your workshop at Foundry Walk ends on the last day of next quarter. We "
        "would be glad to renew it for a further five years on the present terms."
    ),
    "Inspection of the premises": (
        "Our surveyor will visit next month to inspect the roof, the fire doors and the loading "
        "bay. The inspection takes about two hours and need not interrupt your work."
    ),
    "Resurfacing of the car park": (
        "The car park will be closed for one week while it is resurfaced. Deliveries can use the "
        "north gate, and permits for the street are available from our office."
    ),
    "Review of the service charge": (
        "We have reviewed the service charge for the estate. It rises by three per cent, mainly "
        "because insurance and the upkeep of the grounds have become dearer."
    ),
}


def _sign(sheet: Sheet, random: Random, x: int, y: int) -> None:
    points = [
        (x + 9 * step + random.randint(-14, 14), y + random.randint(-26, 8)) for step in range(22)
    ]
    sheet.draw.line(points, PEN, 2, "curve")


def _staff(random: Random) -> dict[str, str]:
    return {
        "Staff number": str(random.randrange(10_000, 99_999)),
        "Role": random.choice(_ROLES),
        "Department": random.choice(_DEPARTMENTS),
        "Cost centre": str(random.randrange(4100, 4900, 100)),
    }


def draw_expense_claim(random: Random) -> Image.Image:
    sheet = Sheet()
    sheet.box(LEFT, 100, RIGHT, 200, INK)
    sheet.text(LEFT + 25, 166, "EXPENSE CLAIM", 44, "white", bold=True)
    sheet.text(RIGHT - 25, 160, "Form F-12", 26, "white", align="right")
    sheet.text(LEFT, 250, f"{CUSTOMER[0]}. Attach a receipt for every item.", 22, MUTED)
    for index, (name, value) in enumerate(_staff(random).items()):
        x, y = LEFT + 510 * (index % 2), 290 + 100 * (index // 2)
        sheet.box(x, y, x + 510, y + 100)
        sheet.text(x + 14, y + 30, name, 19, MUTED)
        sheet.text(x + random.randint(20, 50), y + 76, value, 29, PEN)
    sheet.box(LEFT, 550, RIGHT, 614, TINT)
    for y in range(550, 1190, 64):
        for x0, x1 in ((LEFT, 320), (320, 920), (920, RIGHT)):
            sheet.box(x0, y, x1, y + 64)
    for x, heading in ((LEFT, "Date"), (320, "Purpose of the expense"), (920, "Amount")):
        sheet.text(x + 14, 591, heading, bold=True)
    day = some_day(random)
    claims = {name: random.randrange(450, 14_000) / 100 for name in random.sample(_EXPENSES, 4)}
    for row, (name, amount) in enumerate(claims.items()):
        y = 657 + 64 * row
        sheet.text(LEFT + 18, y, f"{day + timedelta(row):%d/%m/%Y}", 26, PEN)
        sheet.text(340, y, name, 26, PEN)
        sheet.text(RIGHT - 20, y, f"{amount:.2f}", 26, PEN, align="right")
    sheet.text(900, 1240, "Total claimed", bold=True, align="right")
    sheet.text(RIGHT - 20, 1240, f"{sum(claims.values()):.2f}", 28, PEN, align="right")
    sheet.paragraph(1350, "I confirm that these costs arose wholly in the course of my work.", 22)
    for x, who in ((LEFT, "Claimant"), (680, "Approved by the budget holder")):
        _sign(sheet, random, x + 40, 1515)
        sheet.rule(1540, x, x + 450, INK)
        sheet.text(x, 1575, who, 20, MUTED)
    return sheet.image


def draw_leave_request(random: Random) -> Image.Image:
    sheet, first, days = Sheet(), some_day(random), random.randint(1, 4)
    sheet.text(WIDTH // 2, 160, "Request for Leave", 52, bold=True, align="centre")
    sheet.text(WIDTH // 2, 210, f"{CUSTOMER[0]}, Personnel Office", 23, MUTED, align="centre")
    period = {
        "First day away": f"{first:%d %B %Y}",
        "Last day away": f"{first + timedelta(7 * days - 1):%d %B %Y}",
        "Working days": str(5 * days),
    }
    y = 280
    for title, fields in (("1. Employee", _staff(random)), ("2. Period", period)):
        sheet.box(LEFT, y, RIGHT, y + 48, TINT)
        sheet.text(LEFT + 14, y + 34, title, 25, bold=True)
        for name, value in fields.items():
            y += 66
            sheet.text(LEFT + 14, y + 44, name)
            sheet.text(400 + random.randint(0, 40), y + 42, value, 28, PEN)
            sheet.rule(y + 52, 380)
        y += 110
    sheet.box(LEFT, y, RIGHT, y + 48, TINT)
    sheet.text(LEFT + 14, y + 34, "3. Kind of leave", 25, bold=True)
    kinds = ("Annual holiday", "Parental leave", "Training course", "Unpaid leave")
    chosen = random.choice(kinds)
    for index, kind in enumerate(kinds):
        x, top = LEFT + 14 + 500 * (index % 2), y + 90 + 70 * (index // 2)
        sheet.box(x, top, x + 32, top + 32)
        sheet.text(x + 52, top + 25, kind)
        if kind == chosen:
            sheet.draw.line((x + 4, top + 14, x + 15, top + 28, x + 38, top - 8), PEN, 4)
    sheet.box(LEFT, 1320, RIGHT, 1600)
    sheet.text(LEFT + 20, 1365, "For the line manager", 25, bold=True)
    sheet.text(LEFT + 20, 1410, "Cover has been arranged, and the request is granted.")
    _sign(sheet, random, 740, 1525)
    sheet.rule(1550, 680, RIGHT - 30, INK)
    return sheet.image


def draw_letter(random: Random, *, subject: str | None = None) -> Image.Image:
    sheet, subject = Sheet("#fffdf7"), subject or random.choice(sorted(_LETTERS))
    sheet.draw.ellipse((WIDTH // 2 - 42, 70, WIDTH // 2 + 42, 154), outline="#6b1f2e", width=5)
    sheet.text(WIDTH // 2, 130, "W", 48, "#6b1f2e", align="centre")
    sheet.text(WIDTH // 2, 215, "Wrenmarsh Estates", 42, "#6b1f2e", align="centre")
    sheet.text(WIDTH // 2, 255, "1 Corn Exchange, Eastmere EM1 1WE", 21, MUTED, align="centre")
    sheet.rule(285, colour="#6b1f2e")
    sheet.lines(LEFT, 390, (CUSTOMER[0], "The Office Manager", *CUSTOMER[2:]), 24)
    dated = f"{some_day(random):%d %B %Y}", f"Our reference WE/{random.randrange(100, 999)}"
    sheet.lines(RIGHT, 390, dated, 24, align="right")
    sheet.text(LEFT, 620, "Dear Tenant,", 24)
    sheet.text(LEFT, 690, subject, 26, bold=True)
    y = sheet.paragraph(755, _LETTERS[subject])
    y = sheet.paragraph(
        y,
        "Please let us know within fourteen days if this causes you any difficulty. Our office is "
        "open on weekdays from nine until five, and will gladly answer your questions.",
    )
    sheet.text(LEFT, y + 20, "Yours faithfully,", 24)
    _sign(sheet, random, LEFT + 15, y + 105)
    sheet.lines(LEFT, y + 170, ("Property Manager", "Wrenmarsh Estates"), 24)
    sheet.text(
        WIDTH // 2, 1660, "Commercial lettings and estate management", 20, MUTED, align="centre"
    )
    return sheet.image


def draw_flyer(random: Random) -> Image.Image:
    sheet = Sheet("#fff4d6")
    sheet.draw.ellipse((270, 420, 970, 1120), "#e8a33d")
    sheet.draw.ellipse((315, 465, 925, 1075), "#d1452b")
    for _ in range(26):
        centre = random.randint(430, 810), random.randint(580, 960)
        sheet.draw.circle(centre, random.randint(14, 36), random.choice(("#fff4d6", "#2f6b33")))
    sheet.text(WIDTH // 2, 220, "PIZZA FRIDAY", 140, "#d1452b", bold=True, align="centre")
    sheet.text(WIDTH // 2, 330, "Two for one, straight from the oven", 50, align="centre")
    offers = "Margherita, funghi, quattro formaggi", "Free delivery by bicycle until midnight"
    sheet.lines(WIDTH // 2, 1290, offers, 46, align="centre")
    sheet.text(WIDTH // 2, 1580, "The Crooked Crust", 84, "#2f6b33", bold=True, align="centre")
    return sheet.image
