import html
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from serve.console import highlighting, prose, rendering

PAGE = "wiki/people/someone.md"
PIECES = ["[a](", "![b](", "[", "]", ")", "<", ">", '"', "\n", "\n\n", "# ", "- ", "```", "|a|\n|-:|\n", "[a]: ", " "]
PIECES += ["javascript:x", "JaVa&#115;cript:x", "data:image/png;base64,AA", "//h.example", "https://h.example/", "\\"]
PIECES += ["../", "%2e%2e/", "x.md", "/forget", "<script>", "<img src=x onerror=y>", "http://[", "#top", "file:///x"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.sampled_from(["", "https://s.example/a/"]))
def test_any_text_yields_only_plain_markup_and_safe_links(text, source):
    class Check(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert tag in [
                "p",
                "br",
                "hr",
                "a",
                "span",
                "em",
                "strong",
                "s",
                "code",
                "pre",
                "h2",
                "ul",
                "ol",
                "li",
                "blockquote",
                "table",
                "thead",
                "tbody",
                "tr",
                "th",
                "td",
            ]
            assert set(dict(attributes)) <= {"href", "rel", "id", "class", "start"}
            assert dict(attributes).get("href", "#").startswith(("http:", "https:", "/wiki/", "/raw/", "#"))

    Check().feed(prose.render(text, PAGE, source=source))


@pytest.mark.parametrize(
    ("href", "source", "wanted"),
    [
        ("../../raw/diary/2026-01-01/%E6%97%A5.md", "", "/raw/diary/2026-01-01/%E6%97%A5.md"),
        ("./other.md#Open-threads", "", "/wiki/people/other.md#at-open-threads"),
        ("../../../secret.md", "", ""),
        ("/privacy", "", ""),
        ("/privacy", "https://s.example/a/", "https://s.example/privacy"),
        ("mailto:a@s.example", "", "mailto:a@s.example"),
    ],
)
def test_where_a_link_leads(href, source, wanted):
    assert prose.target(href, PAGE, source) == wanted


@pytest.mark.parametrize(
    ("text", "language"), [("在庫の同期", "ja"), ("森川千夏", "ja"), ("数据迁移", "zh"), ("회의록", "ko"), ("Café", "")]
)
def test_text_is_marked_with_its_language(text, language):
    assert rendering.lang(text) == (language and f' lang="{language}"')


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("**決定事項：**延期する", "<strong>決定事項：</strong>延期する"),
        ("これは**「重要」**です", "これは<strong>「重要」</strong>です"),
        ("**结论：**用`a`和**b**。", "<strong>结论：</strong>用<code>a</code>和<strong>b</strong>。"),
        ("幅 * 高さ * 奥行き", "幅 * 高さ * 奥行き"),
        ("`**型：**名`", "<code>**型：**名</code>"),
    ],
)
def test_bold_needs_no_space_in_japanese_or_chinese(text, wanted):
    assert prose.render(text, PAGE) == f"<p>{wanted}</p>\n"


@settings(max_examples=40)
@given(st.lists(st.sampled_from([*PIECES, "amp", "&", "href", "同期"]), max_size=14).map("".join))
def test_highlighting_adds_only_marks(text):
    rendered = prose.render(text, PAGE)
    marked = highlighting.in_html(rendered, "amp href script img 同期 example")
    assert html.unescape(re.sub("</?mark[^>]*>", "", str(marked))) == html.unescape(str(rendered))
    assert "<script" not in marked
