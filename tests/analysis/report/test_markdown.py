import re

from PIL import Image

from engagekit.analysis.report.markdown import page_html
from engagekit.core.pages import SourcePage


def test_a_page_is_set_with_its_own_pictures_and_nothing_that_acts(tmp_path):
    Image.new("RGB", (160, 80)).save(tmp_path / "a b.png")
    text = (
        "# Ice\n\n<script>x</script> [a link](page.html) ![near](a%20b.png) ![<gone>](no.png) "
        f"![far]({(tmp_path / 'a b.png').as_uri()})\n\n| A |\n|---|\n| 1 |"
    )
    html = page_html(SourcePage("markdown", tmp_path / "text.md", 1, text))
    tags = set(re.findall(r"<(\w+)", html))
    assert tags == {"h1", "p", "img", "table", "thead", "tbody", "tr", "th", "td"}
    assert all(words in html for words in ("&lt;script&gt;", " a link ", "[&lt;gone&gt;]"))
    assert re.findall(r'width: ([\d.]+)em" src="data:', html) == ["10.00"]
