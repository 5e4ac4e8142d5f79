"""Make up invoices, and their right records: python make.py [FOLDER] [SEED]. Needs reportlab."""

import io
import json
import random
import sys
from datetime import date, timedelta
from decimal import Decimal
from email.message import EmailMessage
from pathlib import Path

import docx
import pypdfium2
from reportlab.pdfgen.canvas import Canvas

PLACES = ["Alder", "Brückner", "Cobalt", "Dunmore", "Estrela", "Fjord", "Granite", "Hélios", "Ivy"]
SELLERS = ["Print Ltd", "Logistics GmbH", "Supplies Inc.", "Timber Co.", "Software SARL"]
CUSTOMERS = ["Dental Practice", "Bakery", "Architects", "Primary School", "Garden Centre"]
GOODS = ["Copy paper", "Pallet delivery", "Oak boards", "Support hours", "Toner", "Shelving"]
DATES = ["%Y-%m-%d", "%d %B %Y", "%B %d, %Y", "%d %b %Y"]
SIGNS = {"EUR": "€", "GBP": "£", "USD": "$"}


def made_up(chance):
    """The record, and the invoice as rows of cells."""
    pick = chance.choice
    day, form = date(2026, 1, 5) + timedelta(chance.randrange(320)), pick(DATES)
    due, number = day + timedelta(pick([14, 30])), chance.randrange(1000, 9999)
    lines = [
        (name, chance.randint(1, 12), Decimal(chance.randrange(300, 19000)) / 100)
        for name in chance.sample(GOODS, chance.randint(1, 3))
    ]
    net = sum(count * price for _, count, price in lines)
    tax = round(net / 5, 2)
    seller, customer = chance.sample(PLACES, 2)
    record = {
        "seller": f"{seller} {pick(SELLERS)}",
        "customer": f"{customer} {pick(CUSTOMERS)}",
        "invoice_number": pick([f"INV-{number}", f"2026/{number}", f"00{number}"]),
        "invoice_date": str(day),
        "currency": pick(list(SIGNS)),
        "total": float(net + tax),
    }
    facts = [[pick(["Invoice no.", "Invoice number:", "Invoice #"]), record["invoice_number"]]]
    facts.append([pick(["Date:", "Invoice date:", "Issued:"]), day.strftime(form)])
    if chance.random() < 0.5:
        record["due_date"] = str(due)
        facts.append([pick(["Due date:", "Pay by:"]), due.strftime(form)])
    if chance.random() < 0.4:
        record["purchase_order"] = f"PO-{chance.randrange(100, 999)}"
        facts.append([pick(["Your order:", "Purchase order:"]), record["purchase_order"]])
    unit = pick([f"{record['currency']} ", SIGNS[record["currency"]]])
    return record, [
        [record["seller"]],
        [f"{chance.randint(2, 90)} {pick(['Mill Lane', 'Harbour Road', 'Station Street'])}"],
        [],
        ["INVOICE"],
        *facts,
        [pick(["Bill to:", "Customer:", "Sold to:"]), record["customer"]],
        [],
        ["Item", "Quantity", "Price", "Amount"],
        *([name, str(n), f"{price:,.2f}", f"{n * price:,.2f}"] for name, n, price in lines),
        [],
        ["", "", "Subtotal", f"{net:,.2f}"],
        ["", "", "Tax 20%", f"{tax:,.2f}"],
        ["", "", pick(["Total", "Total due", "Amount due"]), f"{unit}{net + tax:,.2f}"],
    ]


def as_pdf(rows):
    canvas = Canvas(file := io.BytesIO(), pagesize=(595, 420), invariant=True)
    for line, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            canvas.drawString(50 + 130 * column, 385 - 19 * line, cell)
    canvas.save()
    return file.getvalue()


def as_scan(rows, kind):
    page = pypdfium2.PdfDocument(as_pdf(rows))[0].render(scale=2).to_pil().convert("L")
    askew = page.rotate(1.2, fillcolor=255, resample=3)
    askew.save(file := io.BytesIO(), kind, quality=45, resolution=144)
    return file.getvalue()


def as_docx(rows):
    document, table = docx.Document(), None
    document.sections[0].header.paragraphs[0].text = rows[0][0]
    for cells in rows[1:]:
        if len(cells) < 4:
            document.add_paragraph(" ".join(cells))
            table = None
            continue
        table = table or document.add_table(0, 4)
        for cell, text in zip(table.add_row().cells, cells, strict=True):
            cell.text = text
    document.save(file := io.BytesIO())
    return file.getvalue()


def as_mail(rows):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "accounts@example.com", "Your invoice"
    mail.set_content("Hello,\n\nplease find our invoice attached.\n")
    mail.add_attachment(as_pdf(rows), "application", "pdf", filename="invoice.pdf")
    return mail.as_bytes()


KINDS = [
    *[("text", "pdf", as_pdf)] * 8,
    *[("scan", "pdf", lambda rows: as_scan(rows, "PDF"))] * 2,
    *[("scan", "jpg", lambda rows: as_scan(rows, "JPEG"))] * 2,
    *[("word", "docx", as_docx)] * 4,
    *[("mail", "eml", as_mail)] * 4,
]


def main(folder=Path(__file__).parent, seed=0):
    chance, answers = random.Random(int(seed)), {}
    Path(folder, "inbox").mkdir(parents=True, exist_ok=True)
    for number, (kind, suffix, write) in enumerate(KINDS, 1):
        answers[name := f"{number:02}-{kind}.{suffix}"], rows = made_up(chance)
        Path(folder, "inbox", name).write_bytes(write(rows))
    lines = (json.dumps({"file": name} | record) for name, record in answers.items())
    Path(folder, "answers.jsonl").write_text("".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
