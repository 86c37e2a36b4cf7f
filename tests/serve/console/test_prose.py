from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from serve.console import prose, rendering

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
