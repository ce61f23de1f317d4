"""A report, read without a browser."""

import json

from bs4 import BeautifulSoup


class Page:
    def __init__(self, html):
        self.html, self.soup = html, BeautifulSoup(html, "html.parser", string_containers={})
        for library in self.soup.select("script[type=module]"):
            library.decompose()

    def texts(self, selector):
        return [each.get_text() for each in self.soup.select(selector)]

    def sections(self):
        return [each["id"] for each in self.soup.select("section")]

    def verdict(self):
        return self.soup.select_one(".verdict").get_text()

    def notes(self):
        """The sentences of "In brief", without their links. A warning starts with an exclamation mark."""
        return [
            "! " * item.has_attr("class") + item.get_text().removesuffix(item.a.get_text()).strip()
            for item in self.soup.select("#notes li")
        ]

    def rows(self, section):
        return [
            [cell.get_text().strip() for cell in row("td")]
            for row in self.soup.select(f"#{section} tbody tr:not(.evidence)")
        ]

    def charts(self, description):
        """The data of each."""
        specs = map(json.loads, self.texts(f".chart[aria-label^='{description}'] script"))
        return [(spec["data"][0] if "marks" in spec else spec["data"])["values"] for spec in specs]

    def passages(self, word):
        """What a click on the word's first button shows."""
        button = next(each for each in self.soup.select("button.word") if each.get_text() == word)
        return [each.get_text() for each in self.soup.find(id=f"mention-{button['data-mention']}")(class_="passage")]
