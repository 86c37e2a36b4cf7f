"""Pure functions: no name is looked up and no connection is made."""

import pytest

from lib.errors import BadInput
from recording.web.address import is_private, parse

PRIVATE = """localhost LOCALHOST. app.localhost nas nas.local wiki.corp a.internal r.home.arpa 127.0.0.1 127.1 0
2130706433 0x7f000001 0177.0.0.1 １２７.０.０.１ 127。0。0。1 %31%32%37.0.0.1 10.1.2.3:8080 172.16.0.9
192.168.1.1 169.254.7.7 100.64.0.1 [::1] [::] [fd00::1] [fe80::1%25eth0] [::ffff:10.0.0.1]
[64:ff9b::a00:1] [2002:a00:1::] example.com@10.0.0.1"""


@pytest.mark.parametrize("host", PRIVATE.split())
def test_a_private_host_is_known_however_it_is_spelled(host):
    assert is_private(parse(f"http://{host}/page").host)


@pytest.mark.parametrize("host", ["example.com", "local.example.com", "例え.jp", "172.32.0.1", "[2606:4700::1]"])
def test_a_public_host_is_not_taken_for_private(host):
    assert not is_private(parse(f"https://{host}/").host)


def test_a_name_is_private_if_any_of_its_addresses_is():
    assert is_private("example.com", ["172.32.0.1", "fd00::7"])
    assert not is_private("example.com", ["172.32.0.1"])


@pytest.mark.parametrize(
    "url", ["", "example.com", "ftp://u:hunter2@a.com", "file:///a", "http://", "http://a.com:x", "http://nas\\@a.com"]
)
def test_what_is_no_web_address_is_refused_without_being_repeated(url):
    with pytest.raises(BadInput, match="not an http or https URL") as refusal:
        parse(url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("https://kim:p@ss@example.com/a?b=1#c", "https://example.com/a?b=1#c"),
        ("https://example.com/a?id=2&access_token=s&X-Amz-Signature=s", "https://example.com/a?id=2"),
        ("https://example.com/#access_token=s", "https://example.com/"),
        ("https://example.com/#/doc?token=s&p=2", "https://example.com/#/doc?p=2"),
        ("https://example.com/@kim?q=token&tokens=3#token", "https://example.com/@kim?q=token&tokens=3#token"),
    ],
)
def test_credentials_are_taken_out_and_nothing_else(given, kept):
    assert (parse(given).url, parse(given).has_credentials) == (kept, given != kept)


def test_two_spellings_of_an_address_are_one_page_and_two_addresses_are_not():
    assert parse("HTTPS://Example.com:443/棚#top").identity == parse("https://example.com/%e6%a3%9a").identity
    ends = ["aB", "Ab", "aB?p=2", "aB#/one", "aB#/two"]
    assert len({parse(f"https://example.com/{end}").identity for end in ends}) == len(ends)


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("https://example.com/a?UTM_Source=x&id=2&gclid=y#top", "https://example.com/a?id=2#top"),
        ("https://example.com/#/doc?utm_medium=mail", "https://example.com/#/doc"),
        ("https://www.youtube.com/watch?v=a&si=b", "https://www.youtube.com/watch?v=a"),
        ("https://example.com/?si=1&s=2&ref=main&q=utm_source", "https://example.com/?si=1&s=2&ref=main&q=utm_source"),
    ],
)
def test_tracking_parameters_are_taken_out_and_nothing_else(given, kept):
    assert parse(given).url == kept
    assert parse(given).identity == parse(kept).identity
    assert not parse(given).has_credentials
