"""HTML in which a user's text stays text."""

import html
import re

RIGHT_TO_LEFT = re.compile("(?<=['\"])[^'\"]*[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc][^'\"]*")


def text(plain: str, most: int = 2000) -> str:
    """For an element's content. What cannot be seen, such as a change of direction, is spelled."""
    plain = plain if len(plain) <= most else f"{plain[: most - 1]}…"
    visible = "".join(one if one.isprintable() else ascii(one)[1:-1] for one in plain)
    return html.escape(visible, quote=False)


def name(plain: str, most: int = 200) -> str:
    """A class or a file, kept from reordering the figures beside it if it runs right to left."""
    return f"<bdi>{text(plain, most)}</bdi>"


def prose(plain: str) -> str:
    """A sentence, with the same care for the names that it quotes."""
    return RIGHT_TO_LEFT.sub(r"<bdi>\g<0></bdi>", text(plain.replace("\n", " ")))


def paragraph(plain: str) -> str:
    return f"<p>{prose(plain)}</p>" if plain else ""


def bullets(sentences: list[str]) -> str:
    return "\n".join(["<ul>", *(f"<li>{prose(one)}</li>" for one in sentences), "</ul>"])
