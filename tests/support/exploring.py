"""A series of the keyword model for the explorer's tests, and a visitor who reads its pages without a browser."""

from bs4 import BeautifulSoup

from saliency_ops import connect
from saliency_ops.tasks.explorer import create_app
from saliency_ops.tasks.store import Store
from support import keywords

TOKEN = "the-token"
MARKUP = "</textarea><img src=x onerror=\"document.title='owned'\">"
DAYS = "2026-03-01", "2026-03-02", "2026-03-03"


def rows_of(day, count=70, cued_count=14):
    """The cue overrules the keyword in the model, but not in the labels. So it is an artefact."""
    seed = DAYS.index(day)
    rows = keywords.rows(count, seed) + keywords.rows(cued_count, seed + 10, [keywords.CUE])
    rows[3]["text"] += f" {MARKUP}"
    return [
        {
            "id": f"{day[-2:]}-{index}",
            "time": f"{day}T12:00:00",
            "text": row["text"],
            "desk": ["north", "=south"][index % 2],
        }
        | {"label": next(name for name, words in keywords.KEYWORDS.items() if row["keyword"] in words)}
        for index, row in enumerate(rows)
    ]


def audit_options(model, day):
    options = "--workers=0 --precision=fp32 --games=0 --judge=none --id=id --keep=desk --name=desk --timestamp=time"
    return *options.split(), "--shard-size=16", f"--model={model}", f"--date={day}", "--explainer=gates:passes=2"


class Visitor:
    def __init__(self, store, **options):
        self.client = create_app(Store.at(store), TOKEN, **options).test_client()
        self.client.set_cookie("saliency-localhost", TOKEN)
        latest = "select run_id from runs order by window_start desc, created_at desc"
        self.run = f"/runs/{connect(store).execute(latest).fetchall()[0][0]}"

    def get(self, path, status=200, **arguments):
        """A path that has no slash in front is below the latest run."""
        response = self.client.get(self._whole(path), query_string=arguments or None, follow_redirects=True)
        assert response.status_code == status, texts(BeautifulSoup(response.text, "html.parser"), ".failure")
        return BeautifulSoup(response.text, "html.parser")

    def post(self, path, status=200, **form):
        response = self.client.post(self._whole(path), data=form, follow_redirects=True)
        assert response.status_code == status, texts(BeautifulSoup(response.text, "html.parser"), ".failure")
        return BeautifulSoup(response.text, "html.parser")

    def ids(self, **filters):
        """Of every page of a selection."""
        found, page = [], self.get("documents", **filters)
        while True:
            found += [card.select_one(".heading bdi").get_text() for card in page.select(".document")]
            if not (following := page.select_one("a[rel=next]")):
                return found
            page = self.get(following["href"])

    def _whole(self, path):
        return path if path.startswith("/") else f"{self.run}/{path}"


def texts(page, selector):
    return [" ".join(each.get_text().split()) for each in page.select(selector)]


def table(page, selector=""):
    return [texts(row, "td") for row in page.select(f"{selector} tbody tr:not(.evidence)")]
