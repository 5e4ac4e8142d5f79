"""Documents as their programs write them."""

import io
from email.message import EmailMessage

import pypdfium2
from reportlab.pdfgen.canvas import Canvas

READ = 'steps: [{id: doc, read: "{{ inputs.file }}"}]'


def pdf(*pages, size=(595, 842), **options):
    """A page is text, an image, or a list of `(x, y, text)` in the order in which it is drawn."""
    canvas = Canvas(file := io.BytesIO(), pagesize=size, **options)
    for page in pages:
        if isinstance(page, str):
            page = [(40, size[1] - 30 - 14 * n, line) for n, line in enumerate(page.split("\n"))]
        if isinstance(page, list):
            for piece in page:
                canvas.drawString(*piece)
        else:
            canvas.drawInlineImage(page, 0, 0, *size)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def picture(page, size=(300, 90)):
    return pypdfium2.PdfDocument(pdf(page, size=size))[0].render(scale=2).to_pil()


def saved(thing, *kind, **options):
    thing.save(file := io.BytesIO(), *kind, **options)
    return file.getvalue()


def mail(body, **attached):
    message = EmailMessage()
    message["From"], message["Subject"] = "Zoé <zoe@example.com>", "Facture"
    message.set_content(body, charset="iso-8859-1")
    for name, content in attached.items():
        message.add_attachment(
            content, "application", "octet-stream", filename=name.replace("_", ".")
        )
    return message
