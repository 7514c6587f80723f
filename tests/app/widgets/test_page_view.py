import pytest
from PIL import Image

from engagekit.app.widgets.page_view import PageView
from engagekit.core.errors import InputError


@pytest.fixture
def view(qtbot):
    made = PageView()
    qtbot.addWidget(made)
    made.resize(800, 450)
    made.show()
    return made


def has_red(view):
    image = view.grab().toImage()
    colours = (image.pixelColor(x, y) for x in range(0, 800, 10) for y in range(0, 450, 10))
    return any(colour.red() > 240 and colour.green() < 20 for colour in colours)


def test_markdown_shows_only_pictures_named_from_its_folder_and_html_as_text(view, tmp_path):
    red = tmp_path / "a red.png"
    Image.new("RGB", (300, 100), "red").save(red)
    pages = [
        "![](a%20red.png)",
        f'<img src="a red.png"> **bold** ![far]({red.as_uri()})',
        "![gone](none.png)",
    ]
    (tmp_path / "text.md").write_text("\n\n---\n\n".join(pages), encoding="utf-8")
    failures = []
    view.failed.connect(failures.append)
    view.open(tmp_path / "text.md")
    view.show_page(1)
    assert (view.count, has_red(view)) == (3, True)
    view.show_page(2)
    assert view.text.toPlainText() == '<img src="a red.png"> bold [far]'
    assert (has_red(view), failures) == (False, [])
    view.show_page(3)
    assert "none.png cannot be shown" in failures[0]


def test_a_slide_fits_and_an_upright_sheet_scrolls(view, tmp_path):
    slide, sheet = Image.new("RGB", (160, 90), "red"), Image.new("RGB", (210, 297), "red")
    slide.save(tmp_path / "a.pdf", save_all=True, append_images=[sheet])
    view.open(tmp_path / "a.pdf")
    for number, scrolls in ((1, False), (2, True), (1, False)):
        view.show_page(number)
        assert has_red(view)
        assert (view.scroll_bar.maximum() > 0) == scrolls


def test_an_upright_sheet_can_be_shown_whole(qtbot, tmp_path):
    sheet = Image.new("RGB", (210, 297), "white")
    sheet.paste("red", (0, 270, 210, 297))
    sheet.save(tmp_path / "a.pdf")
    view = PageView(whole=True)
    qtbot.addWidget(view)
    view.resize(800, 450)
    view.open(tmp_path / "a.pdf")
    view.show_page(1)
    assert has_red(view)


def test_a_missing_file_leaves_no_earlier_page_on_show(view, tmp_path):
    Image.new("RGB", (16, 9), "red").save(tmp_path / "a.png")
    view.open(tmp_path / "a.png")
    view.show_page(1)
    with pytest.raises(InputError, match="none"):
        view.open(tmp_path / "none.md")
    assert (view.count, has_red(view)) == (0, False)
